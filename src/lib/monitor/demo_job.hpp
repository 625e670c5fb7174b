// Under --demo a real program computes on no simulated GPU, so it is given one.
#pragma once

#include <optional>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/monitor/settings.hpp"

namespace gwatt {

/// Whether the GPUs list only processes that the simulator has made up.
bool has_made_up_processes(const Settings& settings);

/// Puts `stand_in` in place of the made-up jobs on the visible GPUs, or else on the first, with
/// their memory and work. Returns it as the job's only process.
JobPids give_demo_gpus(std::vector<Gpu>& gpus, const std::optional<std::vector<int>>& visible,
                       const Process& stand_in);

}  // namespace gwatt
