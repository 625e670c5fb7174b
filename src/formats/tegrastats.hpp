#pragma once

#include "formats/line_reader.hpp"
#include "formats/log_reader.hpp"

namespace gwatt {

bool is_tegrastats_line(std::string_view line);

/// Reads the log of a Jetson's tegrastats, of any release: one snapshot a line.
std::unique_ptr<LogReader> read_tegrastats(std::unique_ptr<LineReader> lines, Warn warn);

}  // namespace gwatt
