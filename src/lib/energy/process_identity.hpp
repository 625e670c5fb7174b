// Distinguishes a GPU's process from an earlier one that had the same PID.
#pragma once

#include "lib/model/snapshot.hpp"

namespace gwatt::energy {

/// Returns whether the process began after its PID was last listed, and so is a new process. Its
/// title is no evidence, since a program may change that at any time.
inline bool started_since(const Process& process, double now, double last_seen) {
  const auto age = process[ProcessField::age].number();
  return age && now - *age > last_seen;
}

}  // namespace gwatt::energy
