#pragma once

#include "analysis/sweep.hpp"
#include "cli/commands.hpp"
#include "lib/control/lease.hpp"

namespace gwatt::cli {

/// The default, and then every combination of the options' values as the GPU will take them.
/// Throws Error on one that it would refuse.
std::vector<analysis::Trial> plan_trials(const TuneOptions& options, control::Lease& lease);

}  // namespace gwatt::cli
