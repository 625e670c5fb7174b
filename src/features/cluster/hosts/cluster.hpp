// The state of many hosts at one moment, and whether each of their GPUs is available.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

enum class Availability : std::uint8_t { free, free_mig, busy, idle, allocated, faulty, unknown };
inline constexpr auto availability_names = std::to_array<std::string_view>(
    {"free", "free_mig", "busy", "idle", "allocated", "faulty", "unknown"});
constexpr std::string_view name_of(Availability status) {
  return availability_names.at(static_cast<std::size_t>(status));
}

/// The figures of a tenant that are not process fields. A tenant is those processes on one GPU that
/// have the same user, job, pod and container.
struct TenantLoad {
  Value process_count, power_share, idle_seconds;
};

/// A GPU whose `processes` are its tenants.
struct ClusterGpu : Gpu {
  std::vector<TenantLoad> tenant_loads;  ///< There is one entry for each of `processes`.
  Availability status = Availability::unknown;
  std::string obstacle;  ///< This says why the GPU is not free, unless a tenant is the reason.
  std::vector<std::size_t> free_instances;  ///< These are positions in `mig.items`.
};

/// Says whether a host's numbers are current. If they are not, the host lists no GPUs and only
/// their count is kept.
enum class ExporterStatus : std::uint8_t { ok, down, stale, gone, ambiguous };
inline constexpr auto exporter_status_names =
    std::to_array<std::string_view>({"ok", "down", "stale", "gone", "ambiguous"});

struct ClusterHost {
  std::string instance;
  std::string name;  ///< This is the host name if that is unique, and otherwise the instance.
  Value hostname, time;
  ExporterStatus exporter_status = ExporterStatus::ok;
  std::string reason;  ///< Under --hosts, this says why the host lists no GPUs.
  bool simulated = false;
  Host host;
  std::vector<ClusterGpu> gpus;  ///< The GPUs are sorted by index.
  std::size_t gpus_missing = 0;  ///< This counts the GPUs that the host should have and lacks.
  std::size_t gpus_unseen = 0;   ///< This counts the GPUs that have no current series.
  std::vector<XidEvent> xids;    ///< These are the recent Xid errors, the oldest first.

  /// Counts the GPUs with this status. Missing GPUs count as faulty, and unseen ones as unknown.
  [[nodiscard]] std::size_t count(Availability status) const;
  [[nodiscard]] Snapshot snapshot() const;
};

struct Cluster {
  std::string server;
  double time = 0;                 ///< The time is on the server's clock.
  std::vector<ClusterHost> hosts;  ///< The hosts are sorted by name, with node9 before node10.
  bool is_partial = false;         ///< True if the server's replies may lack some series.
  std::vector<std::string> notices;
  bool has_processes = false;  ///< True if each tenant is one process, with its PID and command.

  /// Returns null if there is no such host.
  [[nodiscard]] const ClusterHost* find(std::string_view instance) const {
    return find_by(hosts, instance, &ClusterHost::instance);
  }
};

/// Names and orders the hosts, and gives each GPU its status.
void finish_cluster(Cluster& cluster);

/// Returns the cluster as one line of JSON. Each host has the keys of a snapshot, and more.
std::string cluster_json(const Cluster& cluster);

}  // namespace gwatt::app
