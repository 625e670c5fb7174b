// `gwatt health --hosts`: each host's own verdict where it has gwatt, and else one from its
// readings.
#pragma once

#include "features/health/machine_health.hpp"
#include "render/line.hpp"

namespace gwatt::app {

struct HostsHealth {
  /// Each has its host's name. A host that does not answer has the one reason `unreachable`.
  std::vector<MachineHealth> hosts;

  /// A host that cannot be judged makes this `unknown`, unless another is worse.
  [[nodiscard]] HealthStatus status() const;
  [[nodiscard]] bool has_unreachable() const;

  [[nodiscard]] std::string summary() const;
  [[nodiscard]] std::string text(const Display& display) const;
  [[nodiscard]] std::string json() const;
};

/// Throws Error.
HostsHealth check_hosts_health(const SourceOptions& source, const HealthRequest& request);

/// Reads what `gwatt health --json` prints. Throws BadLine.
MachineHealth read_health_json(std::string_view line);

}  // namespace gwatt::app
