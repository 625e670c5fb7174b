// What `gwatt top` asks of Prometheus.
#pragma once

#include "analysis/activity.hpp"
#include "fleet/cluster/roster.hpp"

namespace gwatt::fleet {

/// How many fields are asked for: those of the live screen's first page, of the table, or all.
enum class Depth : std::uint8_t { glance, table, everything };

/// Its functions throw Error. For one thread at a time.
class Overview {
 public:
  explicit Overview(const Server& server) : server_(server) {}

  analysis::Cluster read(Depth depth);

  /// One host of that cluster with all its fields, and the history of its GPUs up to then.
  analysis::Activity activity_of(const analysis::Cluster& cluster, const std::string& instance);

 private:
  Prometheus server_;
  Roster roster_;
  std::optional<std::string> label_clash_;  ///< Asked for once. Empty if there is none.
};

}  // namespace gwatt::fleet
