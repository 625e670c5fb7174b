// The summaries of `gwatt report --prometheus`. All throw Error.
#pragma once

#include "analysis/bill.hpp"
#include "fleet/cluster/subject.hpp"

namespace gwatt::fleet {

/// One job, pod or user on all of its GPUs. Absent if it had none in the window.
std::optional<analysis::Summary> report_on(Prometheus& server, const Subject& subject);

/// The table by `user`, `job`, `pod` or `namespace`, which the server adds up. With a user, it has
/// only that one's part. Absent if the window has no exporter's series.
std::optional<analysis::Bill> bill_by(Prometheus& server, std::string_view by,
                                      const std::optional<std::string>& user,
                                      const analysis::Period& window);

/// Whether any exporter in the window was simulated. Absent if it has no exporter's series.
std::optional<bool> has_simulated_exporter(Prometheus& server, const analysis::Period& window);

/// What to tell if a scrape target has replaced a label of the subject's counters.
std::optional<std::string> label_clash_of(Prometheus& server, const Subject& subject);

}  // namespace gwatt::fleet
