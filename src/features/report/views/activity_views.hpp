// Renders a summary's holders, its events and its job's ending, as text and as JSON. Each part is
// empty if the summary has nothing for it.
#pragma once

#include "features/report/summary.hpp"
#include "lib/text/json.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Returns the local time of day at `offset` seconds from the summary's start, with its date if the
/// summary spans days. A file without dates gives a text such as `+5 min 07 s`.
std::string clock_text(const Summary& summary, double offset);

std::vector<Line> holder_lines(const Summary& summary, const Display& display);
std::vector<Line> event_lines(const Summary& summary, const Display& display);
std::vector<Line> ending_lines(const Summary& summary, const Display& display);

void add_activity(const Summary& summary, JsonObject& object);

}  // namespace gwatt::app
