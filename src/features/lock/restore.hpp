// Warns of the settings that abandoned leases have left on devices, and puts them back.
#pragma once

#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

void warn_of_abandoned_leases(const SourceOptions& source);

/// Runs `gwatt restore`, and returns the exit status.
int restore_settings(const SourceOptions& source);

}  // namespace gwatt::app
