#include "features/top/draw/panels.hpp"

#include <algorithm>

#include "features/top/draw/gpu_blocks.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t min_card_width = 58, min_row_width = 19;
constexpr std::size_t max_card_height = 14;
constexpr std::size_t good_card_height = 5;

struct GpuArrangement {
  std::size_t columns = 1;
  std::size_t height = 1;  ///< Of one GPU; 1 for a row.
  bool shows_mig = false;

  [[nodiscard]] std::size_t gap() const { return height > 1 ? 3 : 1; }
  [[nodiscard]] std::size_t width_of_one(std::size_t whole) const {
    return std::max((whole + gap()) / columns, gap() + 1) - gap();
  }
};

// The GPUs go across, then down.
std::size_t lines_needed(const std::vector<Gpu>& gpus, const GpuArrangement& plan) {
  std::size_t lines = plan.height == 1 ? 1 : 0;
  for (std::size_t first = 0; first < gpus.size(); first += plan.columns) {
    std::size_t instances = 0;
    for (std::size_t i = first; plan.shows_mig && i < std::min(first + plan.columns, gpus.size());
         ++i) {
      instances = std::max(instances, gpus[i].mig.items.size());
    }
    lines += plan.height + instances;
  }
  return lines;
}

std::optional<GpuArrangement> best_cards(const std::vector<Gpu>& gpus, std::size_t width,
                                         std::size_t room) {
  std::optional<GpuArrangement> best;
  // A further column must bring taller cards.
  for (GpuArrangement plan{1, 2, true}; plan.columns <= gpus.size(); ++plan.columns) {
    if (plan.columns > 1 && plan.width_of_one(width) < min_card_width) break;
    for (; plan.height <= max_card_height && lines_needed(gpus, plan) <= room; ++plan.height)
      best = plan;
    if (best && best->height >= good_card_height) break;
  }
  return best;
}

GpuArrangement arrange(const Scene& scene, std::size_t room) {
  const std::vector<Gpu>& gpus = scene.history.snapshot().gpus;
  const std::size_t width = scene.display.columns;
  if (!scene.view.compact) {
    if (const auto cards = best_cards(gpus, width, room)) return *cards;
  }
  GpuArrangement plan{1, 1, true};
  if (lines_needed(gpus, plan) <= room) return plan;
  plan.shows_mig = false;
  while (lines_needed(gpus, plan) > room && plan.columns < gpus.size() &&
         GpuArrangement{plan.columns + 1}.width_of_one(width) >= min_row_width) {
    ++plan.columns;
  }
  return plan;
}

const Gpu* gpu_of_selection(const Scene& scene) {
  const Selectable& item = scene.view.selected;
  const bool has_gpu = item.kind != Selectable::Kind::none && item.kind < Selectable::Kind::group;
  return has_gpu ? find_by(scene.history.snapshot().gpus, item.gpu, &Gpu::index) : nullptr;
}

// Room that is left over charts the selected GPU, or else all of them as one.
Panel large_chart(const Scene& scene, std::size_t room) {
  const MachineHistory& history = scene.history;
  const std::vector<Gpu>& gpus = history.snapshot().gpus;
  const Gpu* const chosen = gpu_of_selection(scene);
  const auto readable =
      std::ranges::count_if(gpus, [](const Gpu& gpu) { return gpu.is(GpuState::ok); });
  std::string name = "All";
  if (readable < std::ssize(gpus))
    name = std::to_string(readable) + " of " + std::to_string(gpus.size());
  if (chosen != nullptr) name = std::to_string(chosen->index());
  const Line label = Line().add_fitted(
      Line(name, Tone::accent), std::max<std::size_t>(name.size(), 3), Align::right, scene.display);
  const std::size_t width = saturating_minus(scene.display.columns, label.width() + 1);
  const Gauges gauges =
      chosen != nullptr ? gauges_of(*chosen, history.track_of(*chosen).trends, detail_for(width))
                        : gauges_of(history.total(), history.total_trends(), detail_for(width));
  Panel chart{{label}, {}};
  chart.add_beside({gauge_lines(gauges, width, std::min(room, max_card_height), scene), {}},
                   label.width() + 1);
  return chart;
}

// Only rows scroll, so a line is a row of GPUs.
void scroll(const Scene& scene, const GpuArrangement& plan, std::size_t room, Panel& body,
            Frame& frame) {
  const std::vector<Gpu>& gpus = scene.history.snapshot().gpus;
  const std::size_t shown = std::max<std::size_t>(room, 2) - 1;
  std::size_t& first = frame.scroll.gpus;
  if (const Gpu* const chosen = gpu_of_selection(scene)) {
    const std::size_t line = static_cast<std::size_t>(chosen - gpus.data()) / plan.columns;
    first = std::clamp(first, line + 1 - std::min(line + 1, shown), line);
  }
  first = std::min(first, saturating_minus(body.lines.size(), shown));
  body.crop(first, shown);
  body.lines.push_back(more_line(gpus.size() - body.regions.size(), "GPUs", scene.display));
}

}  // namespace

void add_gpu_panel(const Scene& scene, std::size_t room, Frame& frame) {
  const std::vector<Gpu>& gpus = scene.history.snapshot().gpus;
  const GpuArrangement plan = arrange(scene, room);
  const std::size_t width = plan.width_of_one(scene.display.columns);
  const GpuBlocks blocks(gpus, width, plan.height, plan.shows_mig, scene);
  Panel panel;
  Panel body;
  for (std::size_t first = 0; first < gpus.size(); first += plan.columns) {
    Panel across;
    for (std::size_t i = first; i < std::min(first + plan.columns, gpus.size()); ++i) {
      const Selectable& item =
          frame.items.emplace_back(Selectable{Selectable::Kind::gpu, gpus[i].index()});
      const std::size_t column = (i - first) * (width + plan.gap());
      Panel block{blocks.lines(i, item == scene.view.selected), {}};
      block.regions.push_back({0, 0, block.lines.size(), width, item});
      across.add_beside(block, column);
      if (plan.height == 1 && first == 0) panel.add_beside({{blocks.headings()}, {}}, column);
    }
    body.add_below(std::move(across));
  }
  if (plan.height == 1 && body.lines.size() > 1 && body.lines.size() + 1 > room) {
    scroll(scene, plan, std::max<std::size_t>(room, 1) - 1, body, frame);
  }
  panel.add_below(std::move(body));
  const std::size_t spare = saturating_minus(room, panel.lines.size());
  if (plan.height < good_card_height && spare >= 3 && !scene.view.compact) {
    panel.add_below(large_chart(scene, spare));
  }
  frame.add_below(std::move(panel));
}

}  // namespace gwatt::app
