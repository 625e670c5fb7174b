// The way back from an exporter's series to its host's fields.
#pragma once

#include "features/cluster/hosts/cluster.hpp"
#include "features/cluster/prometheus/reply.hpp"

namespace gwatt::app {

/// Adds what a series of that host says, and passes over one that it does not know. Of a field that
/// two jobs or replicas have scraped, the greater number counts.
void add_series(const Series& series, ClusterHost& host);

/// The same for one point of a series that is known to be of this GPU.
void add_gpu_point(const Series& series, double number, ClusterGpu& gpu);

/// How long an Xid is shown.
inline constexpr double recent_xid_seconds = 15 * 60;

/// Adds the time of an Xid, once the host has its GPUs. An earlier exporter may have told it, and
/// the GPU may since have gone, or got another index.
void add_xid(const Series& series, ClusterHost& host);

/// After the last series: withdraws the readings of GPUs that cannot be read.
void settle(ClusterHost& host);

}  // namespace gwatt::app
