// Finds the Slurm jobs that the ID of `--job` stands for.
#pragma once

#include "features/cluster/usage/usage_intervals.hpp"

namespace gwatt::app {

/// Returns the subject with matchers for that job, for all tasks of that array, or for a task such
/// as `5_0`. Throws Error if several clusters have it.
ReportSubject with_jobs(Prometheus& server, ReportSubject subject, const std::string& id);

}  // namespace gwatt::app
