#pragma once

#include <deque>
#include <optional>

#include "lib/energy/power_trace.hpp"

namespace gwatt::energy {

/// An energy counter at one moment.
struct CounterMark {
  double joules = 0;
  double variance = 0;  ///< From not knowing just when it stepped, and the load in between.
  double slack = 0;     ///< The most that those can amount to.
  double filled = 0;    ///< The joules so far that were taken from the power, over resets.
  double resets = 0;    ///< So far.
  /// The seconds so far in which it ran ahead of the power readings, less those in which it fell
  /// behind.
  double seconds_ahead = 0;
};

/// The recent steps of one energy counter. A reading is as old as the counter's last step, so each
/// new value is dated back to when it probably came.
class CounterTrace {
 public:
  /// `watts` bridges a reset.
  void add(double time, const Value& counter, const Value& watts, const SensorTraits& sensor);

  /// Absent if the counter has never moved, or was absent or stuck at that time.
  [[nodiscard]] std::optional<CounterMark> mark(double time,
                                                const std::optional<PowerMark>& power) const;

  /// Whether it has been read for a while up to `time`, and has not moved.
  [[nodiscard]] bool is_stuck(double time) const;

  void forget_before(double time);

 private:
  struct Step {
    double time = 0;
    double spread = 0;  ///< The width of the interval in which it came.
    double joules = 0;
    double filled = 0;
    double resets = 0;
    double seconds_ahead = 0;
  };

  std::deque<Step> steps_;
  std::optional<double> watts_at_last_step_;
  double last_slope_ = 0;
  double last_reading_ = 0;
  double last_read_at_ = 0;
};

}  // namespace gwatt::energy
