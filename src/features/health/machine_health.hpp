// Reads a machine or a file for `gwatt health`, and judges what concerns the machine as a whole.
#pragma once

#include "lib/os/clock.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct HealthRequest {
  std::size_t expected_gpus = 0;
  std::optional<std::string> kernel_log;  ///< This saved log replaces the running kernel's.
  os::Duration timeout = 4s;              ///< A driver that takes longer has failed.
};

struct MachineHealth {
  Snapshot snapshot;                  ///< Its GPUs have their verdicts.
  std::vector<HealthReason> reasons;  ///< These belong to no listed GPU. The most serious is first.
  std::vector<std::string> notes;     ///< These sentences say what the verdict does not cover.

  /// Returns the worst status. It is `unknown` only if nothing at all could be judged.
  [[nodiscard]] HealthStatus status() const;
};

/// Judges a snapshot whose GPUs have their verdicts, without the host's kernel log.
MachineHealth judge_other_host(Snapshot snapshot, const HealthRequest& request);

/// Throws Error.
MachineHealth check_health(const SourceOptions& source, const HealthRequest& request);

}  // namespace gwatt::app
