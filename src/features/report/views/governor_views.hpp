// The governor's part of a summary, as text and as JSON.
#pragma once

#include "features/report/summary.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Returns nothing for a run that was not governed.
std::vector<Line> governor_lines(const Summary& summary, const Display& display);

/// Returns `null` for a run that was not governed.
std::string governor_json(const Summary& summary);

}  // namespace gwatt::app
