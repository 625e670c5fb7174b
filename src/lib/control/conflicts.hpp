// Finds out whether a lease would harm somebody else's work.
#pragma once

#include <string>
#include <vector>

#include "lib/control/devices.hpp"

namespace gwatt::control {

/// Returns a phrase such as `used by ada (PID 42: python train.py) and 3 more`. REQUIRES: `jobs` is
/// not empty.
std::string describe_users(const std::vector<Process>& jobs);

/// Returns a sentence for each sign that one of these devices is not the caller's:
/// CUDA_VISIBLE_DEVICES hides it, another user computes on it, or another launch has reserved it.
std::vector<std::string> find_conflicts(const MonitorSettings& settings,
                                        const std::optional<GpuSelection>& selection,
                                        const std::vector<ControlledGpu>& devices);

}  // namespace gwatt::control
