// Finds out which format a log has, and holds the list of formats.
#pragma once

#include "pipeline/formats/log_reader.hpp"

namespace gwatt::app::logs {

/// Leaves the lines at the format's first. Where the start of the log has the output of several
/// commands, it takes the one with the most readings. Throws Error if there is none.
/// REQUIRES: no line has been read.
const LogFormat& find_format(LogInput& input);

}  // namespace gwatt::app::logs
