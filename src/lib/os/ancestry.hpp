// Tells whether one process descends from another.
#pragma once

#include "lib/os/process_stat.hpp"

namespace gwatt {

/// Follows the parents in this machine's /proc. A process does not descend from itself.
inline bool descends_from(unsigned pid, unsigned ancestor) {
  constexpr int max_generations = 1000;  // PIDs that are reused during the walk could form a cycle.
  for (int generation = 0; generation < max_generations; ++generation) {
    const std::optional<ProcessStat> stat = read_stat(pid);
    if (!stat || stat->parent == 0) return false;
    if (stat->parent == ancestor) return true;
    pid = stat->parent;
  }
  return false;
}

}  // namespace gwatt
