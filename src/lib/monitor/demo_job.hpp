// Under --demo a real program cannot compute on a simulated GPU, so this code pretends that it
// does.
#pragma once

#include <optional>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/monitor/settings.hpp"

namespace gwatt {

/// Returns whether the GPUs list only processes that the simulator invented.
bool has_simulated_processes(const MonitorSettings& settings);

/// Replaces the simulated jobs on the visible GPUs, or else on the first GPU, with `real_process`,
/// which takes over their memory and work. Returns it as the job's only process.
JobPids assign_demo_gpus(std::vector<Gpu>& gpus, const std::optional<std::vector<int>>& visible,
                         const Process& real_process);

}  // namespace gwatt
