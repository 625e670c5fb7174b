#pragma once

#include "lib/os/clock.hpp"

namespace gwatt {

/// When to look for devices and their files again: drivers load late, and reads fail for a while.
class Rescan {
 public:
  /// True at first, and then each time that the wait is over.
  bool due(os::Instant now) {
    if (scanned_ && now < scanned_at_ + (unsettled_ ? soon : seldom)) return false;
    scanned_ = true;
    scanned_at_ = now;
    unsettled_ = false;
    return true;
  }

  /// Something that should be there is not.
  void hurry() { unsettled_ = true; }

 private:
  static constexpr os::Duration soon = std::chrono::seconds(2);
  static constexpr os::Duration seldom = std::chrono::seconds(30);

  bool scanned_ = false;
  bool unsettled_ = false;
  os::Instant scanned_at_;
};

}  // namespace gwatt
