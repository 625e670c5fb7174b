#pragma once

#include <map>
#include <vector>

#include "analysis/gpu_history.hpp"

namespace gwatt::analysis {

/// What held the work back, the gravest first. Faults count on every GPU; the rest only on those
/// that the command may have used. docs/run.md lists the thresholds.
std::vector<Finding> find_troubles(const std::map<int, GpuHistory>& histories,
                                   const Summary& summary);

}  // namespace gwatt::analysis
