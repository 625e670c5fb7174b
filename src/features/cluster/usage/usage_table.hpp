// Builds the bill of `gwatt report --prometheus --by`.
#pragma once

#include "features/cluster/prometheus/prometheus.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// Returns the table by `user`, `job`, `account`, `partition`, `cluster`, `pod` or `namespace`.
/// With `user`, it covers only that user. Throws Error, also if the window has no exporter's
/// series.
UsageReport usage_report_by(Prometheus& server, std::string_view by,
                            const std::optional<std::string>& user, const Period& window);

}  // namespace gwatt::app
