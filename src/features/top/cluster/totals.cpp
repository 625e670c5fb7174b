#include "features/top/cluster/totals.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "features/table/gpu_cells.hpp"
#include "lib/health/xids.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

struct AvailabilityStyle {
  std::string_view mark, ascii_mark, words;
  Tone tone;
};

// In the order of Availability.
constexpr auto looks = std::to_array<AvailabilityStyle>({
    {"○", "o", "free", Tone::good},
    {"◐", "m", "with free MIG", Tone::good},
    {"■", "#", "busy", Tone::faint},
    {"z", "z", "held idle", Tone::warning},
    {"a", "a", "allocated, unused", Tone::warning},
    {"X", "X", "faulty", Tone::alarm},
    {"?", "?", "unknown", Tone::warning},
});

// In the order of ExporterStatus.
constexpr auto contact_words =
    std::to_array<std::string_view>({"", "exporter down", "readings too old", "no longer scraped",
                                     "several hosts as one instance"});

std::vector<Line> status_items(const Cluster& cluster, const Display& display) {
  std::vector<Line> items;
  for (std::size_t i = 0; i < looks.size(); ++i) {
    const auto status = static_cast<Availability>(i);
    std::size_t count = 0;
    for (const ClusterHost& host : cluster.hosts) count += host.count(status);
    if (count == 0 && status != Availability::free) continue;
    items.push_back(mark_of(status, display)
                        .add(" " + std::to_string(count), Tone::strong)
                        .add(" ")
                        .add(looks.at(i).words));
  }
  return items;
}

std::vector<Line> model_items(const Cluster& cluster) {
  struct ModelCount {
    std::size_t free = 0, all = 0;
  };
  std::map<std::string, ModelCount> stocks;
  for (const ClusterHost& host : cluster.hosts) {
    for (const ClusterGpu& gpu : host.gpus) {
      const Line name = name_cell(gpu, 2);
      ModelCount& stock = stocks[name.width() == 0 ? "?" : std::string(name.spans().front().text)];
      ++stock.all;
      if (gpu.status == Availability::free) ++stock.free;
      const auto of_profile = [&](const MigInstance& instance) -> ModelCount& {
        return stocks["MIG " + instance[MigField::name].text_or("instance")];
      };
      for (const MigInstance& instance : gpu.mig.items) ++of_profile(instance).all;
      for (const std::size_t i : gpu.free_instances) ++of_profile(gpu.mig.items[i]).free;
    }
  }
  std::multimap<std::pair<bool, std::size_t>, Line, std::greater<>> ranked;
  for (const auto& [model, stock] : stocks) {
    if (stock.free == 0 && model.starts_with("MIG ")) continue;
    ranked.emplace(std::pair{stock.free > 0 && !model.starts_with("MIG "), stock.free},
                   Line(model + " ")
                       .add(std::to_string(stock.free), stock.free > 0 ? Tone::good : Tone::faint)
                       .add("/" + std::to_string(stock.all), Tone::faint));
  }
  std::vector<Line> items;
  if (!ranked.empty()) items.emplace_back("Free:", Tone::strong);
  for (auto& [rank, item] : ranked) items.push_back(std::move(item));
  return items;
}

}  // namespace

Line mark_of(Availability status, const Display& display) {
  const AvailabilityStyle& look = looks.at(static_cast<std::size_t>(status));
  return Line().add_marks(display.pick(look.mark, look.ascii_mark), 1, look.tone);
}

std::string_view simulation_remark(const Cluster& cluster) {
  const auto count = std::ranges::count(cluster.hosts, true, &ClusterHost::simulated);
  if (count == 0) return "";
  return count == std::ssize(cluster.hosts) ? " (simulated)" : " (partly simulated)";
}

std::vector<Line> totals_lines(const Cluster& cluster, std::size_t model_lines,
                               const Display& display) {
  if (cluster.hosts.empty()) return {};
  std::vector<Line> lines;
  flow(status_items(cluster, display), display, lines);
  std::size_t gpus = 0;
  for (const ClusterHost& host : cluster.hosts)
    gpus += host.gpus.size() + host.gpus_missing + host.gpus_unseen;
  const Line size(
      "  of " + text::counted(gpus, "GPU") + " on " + text::counted(cluster.hosts.size(), "host"),
      Tone::faint);
  if (lines.back().width() + size.width() <= display.columns) lines.back().add(size);
  std::vector<Line> models;
  flow(model_items(cluster), display, models);
  // The display's edge cuts this one short.
  if (models.size() > model_lines) models[model_lines - 1].add("  ").add(models[model_lines]);
  std::ranges::move(models | std::views::take(model_lines), back_inserter(lines));
  return lines;
}

std::string troubles_of(const ClusterHost& host) {
  if (!host.reason.empty()) return host.reason;
  if (host.exporter_status != ExporterStatus::ok)
    return std::string(contact_words.at(static_cast<std::size_t>(host.exporter_status)));
  std::map<std::string, std::vector<std::string>> concerned;
  for (const ClusterGpu& gpu : host.gpus) {
    if (gpu.status == Availability::faulty)
      concerned[gpu.obstacle].push_back(std::to_string(gpu.index()));
    if ((throttle_mask(gpu[GpuField::throttle]) & thermal_bits) != 0)
      concerned["too hot"].push_back(std::to_string(gpu.index()));
  }
  std::vector<std::string> troubles;
  if (host.gpus_missing > 0)
    troubles.push_back(text::counted(host.gpus_missing, "GPU") + " missing");
  for (const auto& [what, indices] : concerned)
    troubles.push_back("GPU " + text::join(indices, ",") + " " + what);
  if (host.gpus_unseen > 0)
    troubles.push_back("no series of " + text::counted(host.gpus_unseen, "GPU"));
  const auto newest = std::ranges::find_if(
      host.xids.rbegin(), host.xids.rend(),
      [](const XidEvent& event) { return !health::xid_info(event.xid).is_harmless(); });
  if (newest != host.xids.rend())
    troubles.push_back("Xid " + std::to_string(newest->xid) + " on GPU " +
                       std::to_string(newest->gpu));
  return text::join(troubles, ", ");
}

Line troubles_line(const Cluster& cluster) {
  constexpr std::size_t max_named = 12;
  std::vector<std::string> named;
  std::size_t count = 0;
  for (const ClusterHost& host : cluster.hosts) {
    const std::string troubles = troubles_of(host);
    if (!troubles.empty() && ++count <= max_named) named.push_back(host.name + ": " + troubles);
  }
  if (count == 0) return {};
  return Line(count > 1 ? "Trouble on " + text::counted(count, "host") + ". " : "", Tone::alarm)
      .add(text::join(named, "; "), Tone::warning);
}

}  // namespace gwatt::app
