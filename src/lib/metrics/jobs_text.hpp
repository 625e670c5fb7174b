// Formats the metrics of all jobs as Prometheus text.
#pragma once

#include <map>
#include <string>

#include "lib/metrics/jobs.hpp"

namespace gwatt::metrics {

/// Returns the jobs' metrics with the labels `gwatt_job` and `gwatt_user`, and then gwatt's own
/// series about the jobs. A user who is not in `user_names` appears by id. A metric with a
/// `reserved` name gets the prefix `exported_`. A reserved name that ends in `_` matches as a
/// prefix.
std::string jobs_text(const AllJobMetrics& jobs, const std::map<uid_t, std::string>& user_names,
                      const std::vector<std::string_view>& reserved = {});

}  // namespace gwatt::metrics
