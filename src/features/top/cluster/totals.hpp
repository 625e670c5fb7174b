// The counts and troubles of a cluster as a whole, and the marks for its GPUs.
#pragma once

#include "features/cluster/hosts/cluster.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// One column wide, and told apart without colour.
Line mark_of(Availability status, const Display& display);

/// Says that all hosts are simulated, or some; empty if none is.
std::string_view simulation_remark(const Cluster& cluster);

/// The GPUs of each status, which is also the marks' legend, and the free ones of each model in at
/// most `model_lines`.
std::vector<Line> totals_lines(const Cluster& cluster, std::size_t model_lines,
                               const Display& display);

/// What is wrong with a host, the gravest first; empty if nothing is.
std::string troubles_of(const ClusterHost& host);

/// Names the hosts that have troubles; empty if none has.
Line troubles_line(const Cluster& cluster);

}  // namespace gwatt::app
