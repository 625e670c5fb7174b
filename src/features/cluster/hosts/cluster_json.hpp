#pragma once

#include "features/cluster/hosts/cluster.hpp"

namespace gwatt::app {

/// One line. Each host has a snapshot's keys and more.
std::string cluster_json(const Cluster& cluster);

}  // namespace gwatt::app
