// Finds this machine's history, for the commands that are given no file name.
#pragma once

#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

/// Returns GWATT_HISTORY if that is set, or else the directory of the user's unit or the system's.
/// Returns nothing if that has no segment.
std::optional<std::string> find_own_history(const SourceOptions& source);

/// Returns the cause and the remedy for when `find_own_history` finds none.
std::string why_no_own_history();

}  // namespace gwatt::app
