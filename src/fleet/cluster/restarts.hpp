#pragma once

#include "fleet/cluster/used_gpus.hpp"

namespace gwatt::fleet {

/// Adds to the stays what they used between an exporter's last scrape and its next start, and marks
/// those that have a gap. Returns what the user should know.
std::vector<std::string> bridge_restarts(Prometheus& server, const Subject& subject,
                                         std::vector<UsedGpu>& gpus);

}  // namespace gwatt::fleet
