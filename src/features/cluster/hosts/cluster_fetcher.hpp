// Fetches from Prometheus the current state of a cluster, for `gwatt top`.
#pragma once

#include <map>
#include <set>

#include "features/cluster/hosts/cluster.hpp"
#include "features/cluster/prometheus/prometheus.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Maps each duplicate instance, which is not listed, to the instance that is listed for its host.
using InstanceAliases = std::map<std::string, std::string>;

/// Finds the hosts of a cluster, including those that no longer answer.
class HostDiscovery {
 public:
  /// Returns the hosts at the server's current time, in no order, with all GPUs still counted as
  /// unseen. An exporter is listed once, however many addresses it has or has had.
  Cluster discover(Prometheus& server, InstanceAliases& aliases);

 private:
  void look_up_long_down(Prometheus& server, const std::set<std::string>& silent, double time);

  /// Caches the last series of each target that has been down for long. A target that never was an
  /// exporter has none.
  std::map<std::string, std::vector<PromSeries>> long_down_series_;
};

/// Selects the fields to fetch: those of the live screen's first page, those of the table, or all.
enum class DetailLevel : std::uint8_t { minimal, table, everything };

/// Its functions throw Error. This class is not thread-safe.
class ClusterFetcher {
 public:
  explicit ClusterFetcher(const PrometheusServer& server) : server_(server) {}

  Cluster read(DetailLevel detail);

  /// Returns the recent history of one host's GPUs. The last tick is at the cluster's time, and has
  /// all fields.
  std::vector<Tick> history_of(const Cluster& cluster, const std::string& instance);

 private:
  Prometheus server_;
  HostDiscovery discovery_;
  /// The message is fetched once, and is empty if there is no clash.
  std::optional<std::string> label_clash_;
};

}  // namespace gwatt::app
