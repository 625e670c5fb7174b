// Computes rates and totals from counters that wrap or are reset.
#pragma once

#include <optional>

#include "lib/model/rate.hpp"
#include "lib/os/clock.hpp"

namespace gwatt {

/// Makes an energy counter that wraps into one that only grows.
class CounterUnwrapper {
 public:
  /// Returns the unwrapped total. `range` is where the counter wraps, or 0 if it does not. A
  /// decrease is a wrap only if a chip could have used that much energy. Otherwise it is a reset,
  /// as after a suspend, and the total continues from where it was.
  Value total(const Value& reading, double range, double counts_per_joule, os::Instant now) {
    constexpr double max_watts = 2000;
    const auto count = reading.number();
    if (!count) return reading;
    const double max_growth = max_watts * (os::to_seconds(now - last_at_) + 1) * counts_per_joule;
    was_reset_ = *count < last_ && (range < last_ || range - last_ + *count > max_growth);
    if (*count < last_) offset_ += was_reset_ ? last_ - *count : range;
    last_ = *count;
    last_at_ = now;
    return offset_ + *count;
  }

  [[nodiscard]] bool was_reset() const { return was_reset_; }

 private:
  double last_ = 0;
  os::Instant last_at_;
  double offset_ = 0;
  bool was_reset_ = false;
};

/// Computes a counter's growth per second, over windows long enough to hide its steps.
class RateMeter {
 public:
  Value per_second(const Value& count, os::Instant now) {
    constexpr double min_window = 0.04;
    const auto number = count.number();
    if (!number) {
      *this = {};
      return count;
    }
    const CounterSample later{static_cast<std::uint64_t>(*number),
                              os::to_seconds(now.time_since_epoch())};
    if (earlier_ && later.seconds - earlier_->seconds < min_window) return rate_;
    rate_ = earlier_ ? rate_between(*earlier_, later) : Reason::pending;
    earlier_ = later;
    return rate_;
  }

 private:
  std::optional<CounterSample> earlier_;
  Value rate_ = Reason::pending;
};

struct EnergyAndPower {
  Value joules;
  Value watts;
};

/// Computes energy and power from a counter of microjoules.
class EnergyCounterReader {
 public:
  EnergyAndPower read(const Value& microjoules, double range, os::Instant now) {
    const Value total = unwrapper_.total(microjoules, range, 1e6, now);
    if (unwrapper_.was_reset()) rate_ = {};
    const Value microwatts = rate_.per_second(total, now);
    // A running chip draws power, so a counter that has not moved has not been updated yet.
    return {scaled(total, 1, 1e6), microwatts.number() == 0.0
                                       ? Reason::pending
                                       : rounded(scaled(microwatts, 1, 1e6), 1000)};
  }

 private:
  CounterUnwrapper unwrapper_;
  RateMeter rate_;
};

}  // namespace gwatt
