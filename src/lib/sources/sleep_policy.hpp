#pragma once

#include <optional>

#include "lib/os/clock.hpp"

namespace gwatt {

/// Reading a laptop's GPU keeps it awake, at the cost of several watts. This decides when to let
/// go of an idle one so that it can sleep, which it does about six seconds later.
class SleepPolicy {
 public:
  [[nodiscard]] bool letting_go(os::Instant now) const { return now < let_go_until_; }

  void saw_awake(bool idle, os::Instant now) {
    if (!idle) {
      idle_since_.reset();
    } else if (!idle_since_) {
      idle_since_ = now;
    } else if (now - *idle_since_ >= (last_try_failed_ ? long_wait : short_wait)) {
      let_go_until_ = now + time_to_fall_asleep;
      idle_since_.reset();
      last_try_failed_ = true;  // Until it is seen asleep: a display may keep it awake for good.
    }
  }

  void saw_asleep() { *this = {}; }

 private:
  static constexpr os::Duration short_wait = std::chrono::seconds(10);
  static constexpr os::Duration long_wait = std::chrono::minutes(10);
  static constexpr os::Duration time_to_fall_asleep = std::chrono::seconds(12);

  std::optional<os::Instant> idle_since_;
  os::Instant let_go_until_;
  bool last_try_failed_ = false;
};

}  // namespace gwatt
