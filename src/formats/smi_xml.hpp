#pragma once

#include "formats/line_reader.hpp"
#include "formats/log_reader.hpp"

namespace gwatt::smi {

/// Reads the documents that `nvidia-smi -q -x` writes, one after another.
std::unique_ptr<LogReader> read_xml(std::unique_ptr<LineReader> lines, Warn warn);

}  // namespace gwatt::smi
