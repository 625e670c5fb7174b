// `gwatt capture`: this machine's sensor files, without anything that tells whose they are.
#pragma once

#include <map>
#include "lib/monitor/settings.hpp"

namespace gwatt::app {

/// The contents by relative path, with a snapshot and notes. Throws Error.
std::map<std::string, std::string> capture_files(const MonitorSettings& settings);

}  // namespace gwatt::app
