#pragma once

#include "lib/sources/counters.hpp"

namespace gwatt::drm {

/// Joules from amdgpu's energy accumulator, which is wrong on some GPUs. It is held to the power
/// reading, and is an `error` while the two are more than tenfold apart.
class AmdEnergy {
 public:
  Value joules(const Value& counts, const Value& watts, os::Instant now) {
    constexpr double counts_a_joule = 65536;
    constexpr double narrow_range = 4294967296.0;  // Some firmware counts in 32 of the 64 bits.
    const Value total =
        scaled(odometer_.total(counts, narrow_range, counts_a_joule, now), 1, counts_a_joule);
    if (const auto counted = total.number()) check(*counted, watts.number().value_or(0), now);
    return total.present() && !plausible_ ? Reason::error : rounded(total, 1000);
  }

 private:
  void check(double counted, double watts, os::Instant now) {
    constexpr double shortest_window = 0.5;
    // Over a longer gap, the power at its ends says little about the time between.
    const bool can_judge = watts > 0 && started_ && now - last_at_ < std::chrono::seconds(5);
    if (can_judge) {
      const double seconds = os::to_seconds(now - last_at_);
      expected_ += (watts + last_watts_) / 2 * seconds;
      window_ += seconds;
    }
    if (window_ >= shortest_window) {
      const double ratio = (counted - window_start_) / expected_;
      plausible_ = ratio > 0.1 && ratio < 10;
    }
    if (!can_judge || window_ >= shortest_window) {
      window_start_ = counted;
      expected_ = window_ = 0;
    }
    started_ = true;
    last_at_ = now;
    last_watts_ = watts;
  }

  Odometer odometer_;
  bool started_ = false;
  bool plausible_ = true;
  os::Instant last_at_;
  double last_watts_ = 0;
  double window_start_ = 0;
  double window_ = 0;
  double expected_ = 0;
};

}  // namespace gwatt::drm
