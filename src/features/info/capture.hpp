// `gwatt capture`: archives this machine's sensor files, without anything that identifies its
// owner.
#pragma once

#include <map>
#include <string>

#include "lib/monitor/settings.hpp"

namespace gwatt::app {

/// Returns the files' contents by relative path, plus a snapshot and notes. Throws Error.
std::map<std::string, std::string> capture_files(const MonitorSettings& settings);

/// Returns a tar archive of plain files, given by relative path. It has no owners and no real
/// times.
std::string tar_archive(const std::map<std::string, std::string>& files);

}  // namespace gwatt::app
