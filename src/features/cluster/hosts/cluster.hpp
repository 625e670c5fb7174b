// Many hosts at one moment, and what each GPU is good for.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

enum class Availability : std::uint8_t { free, free_mig, busy, idle, faulty, unknown };
inline constexpr auto status_names =
    std::to_array<std::string_view>({"free", "free_mig", "busy", "idle", "faulty", "unknown"});
constexpr std::string_view name_of(Availability status) {
  return status_names.at(static_cast<std::size_t>(status));
}

/// What is known of a tenant beside a process's fields. A tenant is those processes on one GPU that
/// have the same user, job, pod and container.
struct TenantLoad {
  Value process_count, power_share, idle_seconds;
};

/// Its `processes` are its tenants.
struct ClusterGpu : Gpu {
  std::vector<TenantLoad> tenancies;  ///< One for each of those.
  Availability status = Availability::unknown;
  std::string obstacle;                     ///< Why it is not free, unless a tenant is the reason.
  std::vector<std::size_t> free_instances;  ///< Positions among its MIG instances.
};

/// Whether a host's numbers are current. If not, it has no GPUs, and only their count is kept.
enum class ExporterStatus : std::uint8_t { ok, down, stale, gone, ambiguous };
inline constexpr auto contact_names =
    std::to_array<std::string_view>({"ok", "down", "stale", "gone", "ambiguous"});

struct ClusterHost {
  std::string instance;
  std::string name;  ///< The host name where no other host has it, else the instance.
  Value hostname, time;
  ExporterStatus contact = ExporterStatus::ok;
  bool simulated = false;
  Host host;
  std::vector<ClusterGpu> gpus;  ///< By index.
  std::size_t missing = 0;       ///< GPUs that it should have and has not.
  std::size_t unseen = 0;        ///< GPUs of which nothing current is known.
  std::vector<XidEvent> xids;    ///< The recent ones, the oldest first.

  /// Missing GPUs are faulty, and unseen ones unknown.
  [[nodiscard]] std::size_t count(Availability status) const;
  [[nodiscard]] Snapshot snapshot() const;
};

struct Cluster {
  std::string server;
  double time = 0;                 ///< On the server's clock.
  std::vector<ClusterHost> hosts;  ///< By name, with node9 before node10.
  bool is_partial = false;         ///< Series may be lacking.
  std::vector<std::string> notices;

  /// Null if there is none.
  [[nodiscard]] const ClusterHost* find(std::string_view instance) const;
};

/// Names and orders the hosts, and gives each GPU its status.
void conclude(Cluster& cluster);

}  // namespace gwatt::app
