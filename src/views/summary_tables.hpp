// The tables of a summary. Each is empty if it has nothing to show.
#pragma once

#include <vector>

#include "analysis/bill.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

std::vector<Line> sensor_table(const analysis::Summary& summary, const Display& display);
std::vector<Line> bill_table(const analysis::Bill& bill, const Display& display);
std::vector<Line> user_table(const analysis::Summary& summary, const Display& display);
std::vector<Line> rail_table(const analysis::Summary& summary, const Display& display);
std::vector<Line> section_table(const analysis::Summary& summary, const Display& display);
std::vector<Line> counter_table(const analysis::Summary& summary, const Display& display);
std::vector<Line> share_table(const analysis::Summary& summary, const Display& display);

/// Such as `12.3 kJ ± 0.6 kJ`, or the mark of absence.
Line energy_cell(const Value& energy, const Value& error, const Display& display);

/// As in a sentence: `CPU`, `RAM`, `Board`.
std::string_view host_part_title(std::size_t part);

}  // namespace gwatt::views
