// Converts amdgpu's energy accumulator to joules, and checks that it is plausible.
#pragma once

#include "lib/sources/counters.hpp"

namespace gwatt::drm {

/// The accumulator is wrong on some GPUs, so it is compared with the power reading. The result is
/// an `error` while the two differ more than tenfold.
class AmdEnergy {
 public:
  Value joules(const Value& counts, const Value& watts, os::Instant now) {
    constexpr double counts_per_joule = 65536;
    constexpr double narrow_range = 4294967296.0;  // Some firmware counts in 32 of the 64 bits.
    const Value total =
        scaled(unwrapper_.total(counts, narrow_range, counts_per_joule, now), 1, counts_per_joule);
    if (const auto counted = total.number()) check(*counted, watts.number_or(0), now);
    return total.present() && !plausible_ ? Reason::error : rounded(total, 1000);
  }

 private:
  void check(double counted, double watts, os::Instant now) {
    constexpr double min_window = 0.5;
    // The power at the ends of a longer gap says little about the time between them.
    const bool can_compare = watts > 0 && started_ && now - last_at_ < std::chrono::seconds(5);
    if (can_compare) {
      const double seconds = os::to_seconds(now - last_at_);
      expected_ += (watts + last_watts_) / 2 * seconds;
      window_ += seconds;
    }
    if (window_ >= min_window) {
      const double ratio = (counted - window_start_) / expected_;
      plausible_ = ratio > 0.1 && ratio < 10;
    }
    if (!can_compare || window_ >= min_window) {
      window_start_ = counted;
      expected_ = window_ = 0;
    }
    started_ = true;
    last_at_ = now;
    last_watts_ = watts;
  }

  CounterUnwrapper unwrapper_;
  bool started_ = false;
  bool plausible_ = true;
  os::Instant last_at_;
  double last_watts_ = 0;
  double window_start_ = 0;
  double window_ = 0;
  double expected_ = 0;
};

}  // namespace gwatt::drm
