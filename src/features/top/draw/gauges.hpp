// Utilisation, memory and power: each as a figure, a bar and a history.
#pragma once

#include <array>

#include "features/table/gpu_cells.hpp"
#include "features/top/state/frame.hpp"
#include "features/top/state/machine_history.hpp"
#include "features/top/state/scene.hpp"
#include "features/top/state/trend.hpp"

namespace gwatt::app {

struct Gauge {
  std::string_view label;
  Line figure;
  Value percent;  ///< Absent without a limit, and then there is no bar.
  Tone tone;
  const Trend* trend;
  double top;             ///< Of its history.
  std::string top_words;  ///< Set where the figure does not tell the top.
};

using Gauges = std::array<Gauge, 3>;

Gauges gauges_of(const Gpu& gpu, const Trends& trends, FigureDetail detail);
Gauges gauges_of(const Gpu& gpu, const Process& process, const WatchedProcess& track,
                 FigureDetail detail);

/// What suits three meters in that width.
FigureDetail detail_for(std::size_t width);

/// A bar, a history in one row, or where there is room both. Exactly `width` wide.
Line inline_gauge(const Gauge& gauge, std::size_t width, const Display& display);

/// The three side by side in `height` lines: figures and bars, below them the histories, and from
/// five lines on a time axis.
std::vector<Line> gauge_lines(const Gauges& gauges, std::size_t width, std::size_t height,
                              const Scene& scene);

}  // namespace gwatt::app
