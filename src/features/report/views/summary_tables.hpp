// The tables of a summary. Each is empty if it has nothing to show.
#pragma once

#include <vector>

#include "features/report/summary.hpp"
#include "render/line.hpp"

namespace gwatt::app {

std::vector<Line> sensor_table(const Summary& summary, const Display& display);
std::vector<Line> usage_report_table(const UsageReport& report, const Display& display);
std::vector<Line> waste_table(const UsageReport& report, const Display& display);
std::vector<Line> user_table(const Summary& summary, const Display& display);
std::vector<Line> other_readings_table(const Summary& summary, const Display& display);
std::vector<Line> rail_table(const Summary& summary, const Display& display);
std::vector<Line> section_table(const Summary& summary, const Display& display);
std::vector<Line> counter_table(const Summary& summary, const Display& display);
std::vector<Line> gauge_table(const Summary& summary, const Display& display);
std::vector<Line> share_table(const Summary& summary, const Display& display);

/// Returns a cell such as `12.3 kJ ± 0.6 kJ`, or the mark of an absent value.
Line energy_cell(const Value& energy, const Value& error, const Display& display);

/// Returns `CPU`, `RAM` or `Board`.
std::string_view host_part_title(std::size_t part);

}  // namespace gwatt::app
