#pragma once

#include "formats/line_reader.hpp"
#include "formats/log_reader.hpp"

namespace gwatt::smi {

bool is_csv_header(std::string_view line);

/// Reads the rows that `nvidia-smi --query-gpu=... --format=csv` writes, from a header line on.
std::unique_ptr<LogReader> read_csv(std::unique_ptr<LineReader> lines, Warn warn);

}  // namespace gwatt::smi
