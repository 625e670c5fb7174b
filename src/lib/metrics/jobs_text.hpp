#pragma once

#include <map>
#include <string>

#include "lib/metrics/jobs.hpp"

namespace gwatt::metrics {

/// The jobs' metrics as Prometheus text, labelled `gwatt_job` and `gwatt_user`, and then gwatt's
/// own series about the jobs. A user who is not in `user_names` appears by id.
/// `exported_` goes before each of the `reserved` names; one that ends in `_` is a prefix.
std::string jobs_text(const Jobs& jobs, const std::map<uid_t, std::string>& user_names,
                      const std::vector<std::string_view>& reserved = {});

}  // namespace gwatt::metrics
