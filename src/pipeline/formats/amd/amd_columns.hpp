// The names that amd-smi and rocm-smi give their readings, in CSV and in JSON.
#pragma once

#include "pipeline/formats/rows/columns.hpp"

namespace gwatt::app::logs {

Columns amd_columns(const Cells& headings);

/// Rewrites the cells that have a form of their own, such as rocm-smi's `(300Mhz)`.
void tidy_amd_cells(const Columns& columns, Cells& cells);

inline constexpr std::string_view amd_power_advice =
    "add --power to amd-smi, or --showpower to rocm-smi";

}  // namespace gwatt::app::logs
