// The summaries of `gwatt report --prometheus`. All throw Error.
#pragma once

#include "analysis/summary.hpp"
#include "fleet/cluster/subject.hpp"

namespace gwatt::fleet {

/// One job, pod or user on all of its GPUs. Absent if it had none in the window.
std::optional<analysis::Summary> report_on(Prometheus& server, const Subject& subject);

/// Only the table of users, which the server adds up. Absent if it has no exporter's series.
std::optional<analysis::Summary> report_on_all_users(Prometheus& server,
                                                     const analysis::Period& window);

/// What to tell if a scrape target has replaced a label of the subject's counters.
std::optional<std::string> label_clash_of(Prometheus& server, const Subject& subject);

}  // namespace gwatt::fleet
