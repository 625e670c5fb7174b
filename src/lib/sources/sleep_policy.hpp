// Decides when to stop reading an idle laptop GPU, so that it can sleep.
#pragma once

#include <optional>

#include "lib/os/clock.hpp"

namespace gwatt {

/// Reading a laptop's GPU keeps it awake, which costs several watts. It falls asleep about six
/// seconds after the last read.
class SleepPolicy {
 public:
  [[nodiscard]] bool should_release(os::Instant now) const { return now < release_until_; }

  void record_awake(bool idle, os::Instant now) {
    if (!idle) {
      idle_since_.reset();
    } else if (!idle_since_) {
      idle_since_ = now;
    } else if (now - *idle_since_ >= (last_try_failed_ ? long_wait : short_wait)) {
      release_until_ = now + time_to_fall_asleep;
      idle_since_.reset();
      // The attempt counts as failed until the GPU is seen asleep, since a display may keep it
      // awake permanently.
      last_try_failed_ = true;
    }
  }

  void record_asleep() { *this = {}; }

 private:
  static constexpr os::Duration short_wait = std::chrono::seconds(10);
  static constexpr os::Duration long_wait = std::chrono::minutes(10);
  static constexpr os::Duration time_to_fall_asleep = std::chrono::seconds(12);

  std::optional<os::Instant> idle_since_;
  os::Instant release_until_;
  bool last_try_failed_ = false;
};

}  // namespace gwatt
