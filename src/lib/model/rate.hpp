// Computes a rate from two samples of a counter.
#pragma once

#include <cstdint>

#include "lib/model/value.hpp"

namespace gwatt {

struct CounterSample {
  std::uint64_t count = 0;
  double seconds = 0;  ///< The time is on a monotonic clock.
};

/// Returns the counts per second between two samples. A counter that went back was reset, so its
/// rate is `pending`.
inline Value rate_between(const CounterSample& earlier, const CounterSample& later) {
  if (later.count < earlier.count || later.seconds <= earlier.seconds) return Reason::pending;
  return static_cast<double>(later.count - earlier.count) / (later.seconds - earlier.seconds);
}

}  // namespace gwatt
