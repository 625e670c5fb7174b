// The way back from an exporter's series to its host's fields.
#pragma once

#include "analysis/cluster.hpp"
#include "fleet/cluster/prometheus.hpp"

namespace gwatt::fleet {

/// Adds what a series of that host says, and passes over one that it does not know. Of a field that
/// two jobs or replicas have scraped, the greater number counts.
void add_series(const Series& series, analysis::ClusterHost& host);

/// How long an Xid is shown.
inline constexpr double recent_xid_seconds = 15 * 60;

/// Adds the time of an Xid, once the host has its GPUs. An earlier exporter may have told it, and
/// the GPU may since have gone, or got another index.
void add_xid(const Series& series, analysis::ClusterHost& host);

/// After the last series: withdraws the readings of GPUs that cannot be read.
void settle(analysis::ClusterHost& host);

}  // namespace gwatt::fleet
