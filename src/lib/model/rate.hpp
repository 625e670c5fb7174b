#pragma once

#include <cstdint>

#include "lib/model/value.hpp"

namespace gwatt {

struct CounterSample {
  std::uint64_t count = 0;
  double seconds = 0;  ///< On a monotonic clock.
};

/// Counts a second between two samples. A counter that went back was reset, and has no rate yet.
inline Value rate_between(const CounterSample& earlier, const CounterSample& later) {
  if (later.count < earlier.count || later.seconds <= earlier.seconds) return Reason::pending;
  return static_cast<double>(later.count - earlier.count) / (later.seconds - earlier.seconds);
}

}  // namespace gwatt
