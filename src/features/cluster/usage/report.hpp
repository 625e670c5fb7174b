// Builds the summaries of `gwatt report --prometheus`. Every function throws Error.
#pragma once

#include "features/cluster/prometheus/prometheus.hpp"
#include "features/cluster/usage/usage_intervals.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// Summarises one job, pod or user on all of its GPUs. It fails if the subject had no GPU in the
/// window.
Summary subject_summary(Prometheus& server, const ReportSubject& subject);

/// Returns the table by `user`, `job`, `pod` or `namespace`, which the server adds up. With `user`,
/// it covers only that user. It fails if the window has no exporter's series.
UsageReport usage_report_by(Prometheus& server, std::string_view by,
                            const std::optional<std::string>& user, const Period& window);

}  // namespace gwatt::app
