// Builds the summaries of `gwatt report --prometheus`. Every function throws Error.
#pragma once

#include "features/cluster/prometheus/prometheus.hpp"
#include "features/cluster/usage/usage_intervals.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// Summarises one job, pod or user on all of its GPUs. It fails if the subject had no GPU in the
/// window.
Summary subject_summary(Prometheus& server, ReportSubject subject);

}  // namespace gwatt::app
