// The summaries of `gwatt report --prometheus`. All throw Error.
#pragma once

#include "features/cluster/prometheus/prometheus.hpp"
#include "features/cluster/usage/usage_intervals.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// One job, pod or user on all of its GPUs. It fails if that had none in the window.
Summary report_on(Prometheus& server, const Subject& subject);

/// The table by `user`, `job`, `pod` or `namespace`, which the server adds up. With a user, it has
/// only that one's part. It fails if the window has no exporter's series.
UsageReport usage_report_by(Prometheus& server, std::string_view by,
                            const std::optional<std::string>& user, const Period& window);

}  // namespace gwatt::app
