// The way back from an exporter's series to its host's fields.
#pragma once

#include "analysis/cluster.hpp"
#include "fleet/cluster/prometheus.hpp"

namespace gwatt::fleet {

/// The labels by which `add_series` tells numeric series apart, with commas between them.
std::string telling_labels();

/// Adds what a series of that host says. The same series may come twice, and an unknown one is
/// passed over.
void add_series(const Series& series, analysis::ClusterHost& host);

/// After the last series: withdraws the readings of GPUs that cannot be read.
void settle(analysis::ClusterHost& host);

}  // namespace gwatt::fleet
