#pragma once

#include "analysis/cluster.hpp"

namespace gwatt::views::cluster {

/// One line. Each host has a snapshot's keys and more.
std::string cluster_json(const analysis::Cluster& cluster);

}  // namespace gwatt::views::cluster
