// Which hosts a cluster has, those that have fallen silent included.
#pragma once

#include <map>
#include <set>

#include "features/cluster/hosts/cluster.hpp"
#include "features/cluster/prometheus/prometheus.hpp"

namespace gwatt::app {

/// The instances that are not listed, each with the one that stands for its host.
using Aliases = std::map<std::string, std::string>;

class HostDiscovery {
 public:
  /// The hosts at the server's present, in no order. Their GPUs are all still unseen.
  /// An exporter is listed once, however many addresses it has or has had.
  Cluster call(Prometheus& server, Aliases& aliases);

 private:
  void recall(Prometheus& server, const std::set<std::string>& silent, double time);

  /// The last series of each target that has been down for long; none if it never was an exporter.
  std::map<std::string, std::vector<Series>> long_down_;
};

}  // namespace gwatt::app
