// Converts an exporter's series back into the fields of its host.
#pragma once

#include "features/cluster/hosts/cluster.hpp"
#include "features/cluster/prometheus/reply.hpp"

namespace gwatt::app {

/// Adds one of the host's series, and ignores an unknown one. If two scrape jobs or replicas give
/// the same field, the greater number wins.
void add_series(const PromSeries& series, ClusterHost& host);

/// Does the same for one point of a series that is known to belong to this GPU.
void add_gpu_point(const PromSeries& series, double number, ClusterGpu& gpu);

/// An Xid is shown for this long.
inline constexpr double recent_xid_seconds = 15 * 60;

/// Adds an Xid from the series of its time. An earlier exporter may have reported it, and the GPU
/// may since have gone or changed its index. REQUIRES: the host's GPUs have been added.
void add_xid(const PromSeries& series, ClusterHost& host);

/// Clears the readings of GPUs whose state is not `ok`. Call it after the last series.
void finish_host(ClusterHost& host);

}  // namespace gwatt::app
