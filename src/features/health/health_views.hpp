// Gives the verdict of `gwatt health` as text, as JSON, or as one line for another program.
#pragma once

#include "features/health/machine_health.hpp"
#include "render/line.hpp"

namespace gwatt::app {

std::string health_text(const MachineHealth& machine, const Display& display);
std::string health_json(const MachineHealth& machine);

/// A program that runs health checks, and the exit status that it expects for each verdict.
struct HealthCaller {
  std::string_view name;
  std::array<int, 4> statuses;               ///< These are in the order of HealthStatus.
  std::array<std::string_view, 4> prefixes;  ///< Its line begins with one of these.
};

/// Slurm drains a node for any status but 0, and node-problem-detector takes only 1 for a problem.
inline constexpr auto health_callers = std::to_array<HealthCaller>({
    {"slurm", {0, 0, 0, 1}, {"gwatt: ", "gwatt: ", "gwatt: ", "gwatt: "}},
    {"nagios", {0, 3, 1, 2}, {"OK: ", "UNKNOWN: ", "WARNING: ", "CRITICAL: "}},
    {"npd", {0, 2, 0, 1}, {}},
});

/// Returns a few words on the most serious reason.
std::string health_summary(const MachineHealth& machine);

/// Returns a line of at most 80 ASCII characters, with none that a shell or those callers act on.
std::string line_for(const HealthCaller& caller, HealthStatus status, std::string_view words);

}  // namespace gwatt::app
