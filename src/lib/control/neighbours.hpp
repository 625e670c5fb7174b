// Whether a lease would harm somebody else's work.
#pragma once

#include <string>
#include <vector>

#include "lib/control/devices.hpp"

namespace gwatt::control {

/// Such as `used by ada (PID 42: python train.py) and 3 more`, for at least one job.
std::string users_in_words(const std::vector<Process>& jobs);

/// A sentence for each sign that one of these devices is not the caller's: CUDA_VISIBLE_DEVICES
/// hides it, another user computes on it, or another launch has reserved it.
std::vector<std::string> objections(const Settings& settings,
                                    const std::optional<Selection>& selection,
                                    const std::vector<Device>& devices);

}  // namespace gwatt::control
