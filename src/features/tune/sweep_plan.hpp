#pragma once

#include "features/tune/sweep.hpp"
#include "lib/control/lease.hpp"

namespace gwatt::app {

/// The values to try of each setting that is swept. An empty list stands for `auto`.
using SweptValues = std::map<control::SettingKind, std::vector<double>>;

/// The default, and then every combination of the values as the GPU will take them.
/// Throws Error on one that it would refuse.
std::vector<Trial> plan_trials(SweptValues lists, std::size_t steps, control::Lease& lease);

}  // namespace gwatt::app
