// What a summary says held the work back.
#pragma once

#include <map>
#include <vector>

#include "features/report/gpu_history.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// What held the work back, the gravest first. Faults count on every GPU; the rest only on those
/// that are the job's. `origin` is the summary's start. docs/reference/run.md lists the thresholds.
std::vector<Finding> find_troubles(const std::map<int, GpuHistory>& histories,
                                   const Summary& summary, double origin);

}  // namespace gwatt::app
