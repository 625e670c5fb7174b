#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "features/top/draw/draw.hpp"
#include "features/top/input/keys.hpp"

namespace gwatt::app {
namespace {

// Each GPU has a job of its own, but for the last host's, which are free. The first host is down.
Cluster cluster_of(int hosts) {
  Cluster cluster;
  for (int number = 1; number <= hosts; ++number) {
    ClusterHost& host = cluster.hosts.emplace_back();
    host.instance = "node" + std::to_string(number);
    if (number == 1) host.exporter_status = ExporterStatus::down;
    for (int index = 0; index < 1 + number % 2 && number > 1; ++index) {
      ClusterGpu& gpu = host.gpus.emplace_back();
      gpu.set_state(GpuState::ok);
      gpu[GpuField::gpu] = index;
      gpu[GpuField::gpu_util] = gpu[GpuField::mem_used] = 0;
      gpu.processes.missing.reset();
      if (number == hosts) continue;
      gpu.processes.items.emplace_back()[ProcessField::job] = std::to_string(2 * number + index);
      gpu.tenant_loads.emplace_back();
    }
  }
  finish_cluster(cluster);
  return cluster;
}

TEST(ClusterScreen, BeginsWithTheFreeHostAndKeepsTheCursorInSightWhateverIsPressed) {
  constexpr auto keys = std::to_array<char32_t>(
      {key::up, key::down, key::left, key::right, key::page_up, key::page_down, key::home, key::end,
       key::escape, key::escape, key::click, U'\t', U'\n', U'f', U'g', U'c', U'>', U'r', U'u'});
  constexpr auto sizes =
      std::to_array<std::pair<std::size_t, std::size_t>>({{80, 24}, {60, 15}, {120, 40}, {1, 1}});
  std::mt19937 random(1);
  const MachineHistory history;
  Playback playback;
  playback.origin = PlaybackKind::cluster;
  for (const int hosts : {0, 3, 45}) {
    const Cluster cluster = cluster_of(hosts);
    for (const auto& [columns, rows] : sizes) {
      ViewState view;
      const Scene scene{history, playback, view, {columns}, rows, "no", "me", &cluster};
      playback.seconds_without_reading = rows < 15 ? std::optional(9.0) : std::nullopt;
      for (int step = 0; step < 30; ++step) {
        const Frame frame = draw(scene);
        view.scroll = frame.scroll;
        ASSERT_EQ(frame.lines.size(), rows);
        if (step == 0 && hosts > 0) {
          EXPECT_EQ(frame.items.at(0).group, "node" + std::to_string(hosts));
        }
        const bool is_in_sight = std::ranges::any_of(frame.regions, [&](const Region& region) {
          const Selectable* const item = std::get_if<Selectable>(&region.target);
          return item != nullptr && *item == view.selected;
        });
        ASSERT_TRUE(is_in_sight || rows < 15 ||
                    std::ranges::count(frame.items, view.selected) == 0);
        react({keys.at(random() % keys.size()), random() % rows, random() % columns}, frame, scene,
              view);
      }
    }
  }
}

}  // namespace
}  // namespace gwatt::app
