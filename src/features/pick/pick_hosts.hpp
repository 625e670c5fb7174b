// `gwatt pick --hosts`: finds a host that has free GPUs, and prints them or runs a command there.
#pragma once

#include "features/pick/pick.hpp"

namespace gwatt::app {

/// Returns the exit status. Throws Error.
int pick_on_hosts(const SourceOptions& source, const PickPlan& plan);

}  // namespace gwatt::app
