// Tells a GPU's process from an earlier one that had its PID.
#pragma once

#include "lib/model/snapshot.hpp"

namespace gwatt::energy {

/// Whether the listed process began after `last_seen`, when its PID was last listed, and so is
/// another process. Its title says nothing of that, since a program may change it at any time.
inline bool started_since(const Process& process, double now, double last_seen) {
  const auto age = process[ProcessField::age].number();
  return age && now - *age > last_seen;
}

}  // namespace gwatt::energy
