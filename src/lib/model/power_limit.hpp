// Tells a power reading that cannot be true from the GPU's power limit.
#pragma once

#include "lib/model/value.hpp"

namespace gwatt {

/// A real burst can reach twice the limit. Some laptops' drivers report about 750 W at times, and
/// some Intel cards' counters run too fast.
inline bool is_impossible_power(const Value& watts, const Value& limit) {
  const double allowed = limit.number_or(0);
  return allowed > 0 && watts.number() > std::max(3 * allowed, allowed + 100);
}

/// Checks the readings of a live GPU, and reads its limit only when a reading calls for that.
class PowerCheck {
 public:
  template <class ReadLimit>
  bool is_impossible(const Value& watts, const ReadLimit& read_limit) {
    if (!is_impossible_power(watts, last_limit_)) return false;
    last_limit_ = read_limit();
    return is_impossible_power(watts, last_limit_);
  }

 private:
  Value last_limit_ = 1.0;
};

}  // namespace gwatt
