// Utilisation, memory and power: each as a figure, a bar and a history.
#pragma once

#include <array>

#include "views/gpu_cells.hpp"
#include "views/layout/scene.hpp"

namespace gwatt::views::screen {

struct Meter {
  std::string_view label;
  Line figure;
  Value percent;  ///< Absent without a limit, and then there is no bar.
  Tone tone;
  const analysis::Trend* trend;
  double top;             ///< Of its history.
  std::string top_words;  ///< Set where the figure does not tell the top.
};

using Meters = std::array<Meter, 3>;

Meters meters_of(const Gpu& gpu, const analysis::Trends& trends, Detail detail);
Meters meters_of(const Gpu& gpu, const Process& process, const analysis::ProcessTrack& track,
                 Detail detail);

/// What suits three meters in that width.
Detail detail_for(std::size_t width);

/// A bar, a history in one row, or where there is room both. Exactly `width` wide.
Line strip(const Meter& meter, std::size_t width, const Display& display);

/// The three side by side in `height` lines: figures and bars, below them the histories, and from
/// five lines on a time axis.
std::vector<Line> meter_lines(const Meters& meters, std::size_t width, std::size_t height,
                              const Scene& scene);

}  // namespace gwatt::views::screen
