// Rates and totals from counters that wrap or are reset.
#pragma once

#include <optional>

#include "model/rate.hpp"
#include "os/clock.hpp"

namespace gwatt {

/// Makes a wrapping counter into one that only grows.
class Odometer {
 public:
  /// `range` is where the counter wraps, or 0 if it does not. A step back that is no wrap is a
  /// reset, after which the total goes on from where it was.
  Value total(const Value& reading, double range) {
    const auto now = reading.number();
    if (!now) return reading;
    if (last_ && *now < *last_) {
      was_reset_ = range < *last_;
      offset_ += was_reset_ ? *last_ - *now : range;
    } else {
      was_reset_ = false;
    }
    last_ = now;
    return offset_ + *now;
  }

  [[nodiscard]] bool was_reset() const { return was_reset_; }

 private:
  std::optional<double> last_;
  double offset_ = 0;
  bool was_reset_ = false;
};

/// A counter's growth a second, over windows long enough for its steps not to show.
class RateMeter {
 public:
  Value per_second(const Value& count, os::Instant now) {
    constexpr double shortest_window = 0.04;
    const auto number = count.number();
    if (!number) {
      *this = {};
      return count;
    }
    const CounterSample later{static_cast<std::uint64_t>(*number),
                              os::to_seconds(now.time_since_epoch())};
    if (earlier_ && later.seconds - earlier_->seconds < shortest_window) return rate_;
    rate_ = earlier_ ? rate_between(*earlier_, later) : Reason::pending;
    earlier_ = later;
    return rate_;
  }

 private:
  std::optional<CounterSample> earlier_;
  Value rate_ = Reason::pending;
};

struct EnergyReading {
  Value joules;
  Value watts;
};

/// Energy and power from a counter of microjoules.
class EnergyMeter {
 public:
  EnergyReading read(const Value& microjoules, double range, os::Instant now) {
    const Value total = odometer_.total(microjoules, range);
    if (odometer_.was_reset()) rate_ = {};
    const Value microwatts = rate_.per_second(total, now);
    // A running chip draws power. A counter that stands still has not been updated.
    return {scaled(total, 1, 1e6), microwatts.number() == 0.0
                                       ? Reason::pending
                                       : rounded(scaled(microwatts, 1, 1e6), 1000)};
  }

 private:
  Odometer odometer_;
  RateMeter rate_;
};

}  // namespace gwatt
