#pragma once

#include <vector>

#include "analysis/program_rates.hpp"

namespace gwatt::cli {

/// The running jobs of the metrics library that this user may read. A job's PIDs are its workers'
/// and, after those, their parents'. Throws Error if the runtime directory cannot be read.
std::vector<analysis::ProgramReading> read_programs();

}  // namespace gwatt::cli
