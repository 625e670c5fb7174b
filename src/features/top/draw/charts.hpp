// Histories, with the newest reading at the right. An absent reading leaves a blank.
#pragma once

#include <vector>

#include "features/top/state/trend.hpp"
#include "render/line.hpp"

namespace gwatt::app {

struct TrendChart {
  const Trend* trend;
  double top;  ///< The value at its upper edge.
  Tone tone;
  std::size_t width;
  std::size_t height = 1;

  /// How many readings it has room for.
  [[nodiscard]] std::size_t readings(const Display& display) const;

  /// Each is exactly `width` wide.
  [[nodiscard]] std::vector<Line> lines(const Display& display) const;
};

/// A faint line of that width, with a caption of gwatt's own near its right end if there is room.
Line rule(std::string_view caption, std::size_t width, const Display& display);

}  // namespace gwatt::app
