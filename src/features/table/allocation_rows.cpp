#include "features/table/rows.hpp"

#include <map>

#include "lib/text/quantities.hpp"

namespace gwatt::app {

std::vector<Line> allocation_rows(const std::vector<Gpu>& gpus, const Display& display) {
  std::map<std::string, std::vector<int>> by_holder;
  for (const Gpu& gpu : gpus) {
    for (const Allocation& allocation : gpu.allocations.items) {
      std::vector<int>& indices = by_holder[holder_of(allocation)];
      if (!contains(indices, gpu.index())) indices.push_back(gpu.index());
    }
  }
  std::multimap<std::vector<int>, std::string> by_gpus;
  for (const auto& [holder, indices] : by_holder) by_gpus.emplace(indices, holder);
  return mapped(by_gpus, [&](const auto& entry) {
    return Line("GPU " + text::number_ranges(entry.first) + ": allocated to " + entry.second,
                Tone::faint)
        .clipped(display.columns, display);
  });
}

}  // namespace gwatt::app
