#include "features/top/state/frame.hpp"
#include <algorithm>
#include <iterator>

namespace gwatt::app {

void Panel::add_below(Panel other) {
  for (Region& region : other.regions) {
    region.row += lines.size();
    regions.push_back(std::move(region));
  }
  append_all(lines, std::move(other.lines));
}

void Panel::add_beside(const Panel& other, std::size_t column) {
  lines.resize(std::max(lines.size(), other.lines.size()));
  for (std::size_t row = 0; row < other.lines.size(); ++row) {
    lines[row].pad_to(column).add(other.lines[row]);
  }
  for (const Region& region : other.regions) regions.emplace_back(region).column += column;
}

void Panel::crop(std::size_t first, std::size_t count) {
  first = std::min(first, lines.size());
  lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(first));
  lines.resize(std::min(count, lines.size()));
  for (Region& region : regions) {
    const std::size_t end =
        std::min(saturating_minus(region.row + region.height, first), lines.size());
    region.row = saturating_minus(region.row, first);
    region.height = saturating_minus(end, region.row);
  }
  std::erase_if(regions, [](const Region& region) { return region.height == 0; });
}

}  // namespace gwatt::app
