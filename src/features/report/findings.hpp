// Finds what held a job back, such as heat, a busy CPU or a fault. The checks are listed at the end
// of findings.cpp.
#pragma once

#include <map>
#include <vector>

#include "features/report/gpu_history.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// Returns the findings, most serious first. Faults are reported on every GPU, and the rest only on
/// the job's. `origin` is the summary's start. docs/reference/run.md lists the thresholds.
std::vector<Finding> check_gpus(const std::map<int, GpuHistory>& histories, const Summary& summary,
                                double origin);

/// Removes the findings that compare the GPUs or the times of one job, from those of several jobs.
void drop_single_job_findings(std::vector<Finding>& findings);

}  // namespace gwatt::app
