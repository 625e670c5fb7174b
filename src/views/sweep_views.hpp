#pragma once

#include <array>
#include <string>

#include "analysis/sweep.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

std::string sweep_text(const analysis::Sweep& sweep, const Display& display);
std::string sweep_json(const analysis::Sweep& sweep);

/// One HTML file without a script: the verdict, a chart of energy against time, and the table.
std::string sweep_page(const analysis::Sweep& sweep);

/// The table's cells, the headings first. Settings that never ran are left out.
using SweepRow = std::array<std::string, 7>;
std::vector<SweepRow> sweep_rows(const analysis::Sweep& sweep, const Display& display);

}  // namespace gwatt::views
