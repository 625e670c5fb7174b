// Keeps what each of --hosts has reported, and gives it as a cluster.
#pragma once

#include "features/cluster/hosts/cluster.hpp"
#include "features/top/state/machine_history.hpp"
#include "pipeline/hosts/host_stream.hpp"

namespace gwatt::app {

class WatchedHosts {
 public:
  explicit WatchedHosts(const std::vector<RemoteHost>& hosts);

  void add(HostStream::News news);

  /// Returns whether every host has given a tick or a failure.
  [[nodiscard]] bool has_heard_from_all() const;

  /// Each process is a tenant. A host that is failing lists no GPUs.
  [[nodiscard]] Cluster cluster() const;

  /// The history is empty if the host is failing, or is not listed.
  [[nodiscard]] MachineHistory history_of(const std::string& name) const;

 private:
  struct WatchedHost {
    std::string name;
    std::optional<std::string> failure = {};  ///< This is absent until the host is heard from.
    MachineHistory history = MachineHistory();
  };

  std::vector<WatchedHost> hosts_;
};

/// Reads each host once. Throws Error.
Cluster read_hosts_once(const SourceOptions& source);

}  // namespace gwatt::app
