#pragma once

#include "lib/os/process_stat.hpp"

namespace gwatt {

/// By this machine's /proc. No process descends from itself.
inline bool descends_from(unsigned pid, unsigned ancestor) {
  constexpr int most_generations = 1000;  // PIDs that are reused meanwhile could form a circle.
  for (int generation = 0; generation < most_generations; ++generation) {
    const std::optional<ProcessStat> stat = read_stat(pid);
    if (!stat || stat->parent == 0) return false;
    if (stat->parent == ancestor) return true;
    pid = stat->parent;
  }
  return false;
}

}  // namespace gwatt
