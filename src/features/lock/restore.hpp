// What dead leases have left on devices: the warning, and `gwatt restore`.
#pragma once

#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

void warn_of_dead_leases(const SourceOptions& source);

/// Returns the exit status.
int restore_settings(const SourceOptions& source);

}  // namespace gwatt::app
