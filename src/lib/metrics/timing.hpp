// The clock behind the library's timers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "lib/os/clock.hpp"

namespace gwatt::metrics {

/// Each reading is rounded down, rather than the difference of two, so that short spans add up to
/// the right sum.
inline std::int64_t microseconds() {
  return std::chrono::floor<std::chrono::microseconds>(os::Clock::now().time_since_epoch()).count();
}

/// This is written only in a forked child, while it has one thread.
inline std::int64_t time_of_fork = 0;

/// The result leaves out the time before a fork, which the parent counts.
inline std::int64_t microseconds_since(std::int64_t start) {
  return microseconds() - std::max(start, time_of_fork);
}

}  // namespace gwatt::metrics
