// Writes a recording's snapshot in as few bytes as the format allows.
#pragma once

#include <string>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// Returns a line that reads back as the full one does. It has no spaces and no key for an absent
/// value, and `missing` has only the reasons other than `unsupported`.
std::string slim_snapshot_line(const Snapshot& snapshot);

}  // namespace gwatt::app
