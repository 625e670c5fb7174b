// What `gwatt top` asks of Prometheus.
#pragma once

#include "features/cluster/hosts/cluster.hpp"
#include "features/cluster/hosts/host_discovery.hpp"
#include "features/cluster/prometheus/prometheus.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// How many fields are asked for: those of the live screen's first page, of the table, or all.
enum class Depth : std::uint8_t { glance, table, everything };

/// Its functions throw Error. For one thread at a time.
class Overview {
 public:
  explicit Overview(const PrometheusServer& server) : server_(server) {}

  Cluster read(Depth depth);

  /// One host of that cluster with all its fields, and the history of its GPUs up to then.
  std::vector<Tick> history_of(const Cluster& cluster, const std::string& instance);

 private:
  Prometheus server_;
  HostDiscovery discovery_;
  std::optional<std::string> label_clash_;  ///< Asked for once. Empty if there is none.
};

}  // namespace gwatt::app
