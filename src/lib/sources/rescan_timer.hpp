// Decides when to look for devices and their files again.
#pragma once

#include "lib/os/clock.hpp"

namespace gwatt {

/// Rescans are needed because drivers can load late, and reads can fail for a while.
class RescanTimer {
 public:
  /// Returns true on the first call, and then once after each interval.
  bool due(os::Instant now) {
    if (scanned_ && now < scanned_at_ + (retry_soon_ ? retry_interval : normal_interval))
      return false;
    scanned_ = true;
    scanned_at_ = now;
    retry_soon_ = false;
    return true;
  }

  /// Shortens the current interval. Call it when an expected file or device is missing.
  void retry_soon() { retry_soon_ = true; }

 private:
  static constexpr os::Duration retry_interval = std::chrono::seconds(2);
  static constexpr os::Duration normal_interval = std::chrono::seconds(30);

  bool scanned_ = false;
  bool retry_soon_ = false;
  os::Instant scanned_at_;
};

}  // namespace gwatt
