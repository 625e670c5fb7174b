// Finds this machine's history, for the commands that are given no file name.
#pragma once

#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

/// Returns GWATT_HISTORY if that is set, or else the directory of the user's unit or the system's.
/// Returns nothing if that has no segment.
std::optional<std::string> find_own_history(const SourceOptions& source);

inline constexpr std::string_view no_own_history =
    "This machine keeps no history. Start the unit gwatt or the user's unit gwatt-history, or set "
    "GWATT_HISTORY";

}  // namespace gwatt::app
