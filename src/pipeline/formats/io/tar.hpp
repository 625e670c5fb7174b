#pragma once

#include <map>
#include <string>

namespace gwatt::app {

/// A tar archive of plain files, by relative path. It names no owner and no time.
std::string tar_archive(const std::map<std::string, std::string>& files);

}  // namespace gwatt::app
