// Keeps the recent readings of an energy counter, and interpolates its value at any moment.
#pragma once

#include <deque>
#include <optional>

#include "lib/energy/power_trace.hpp"

namespace gwatt::energy {

/// The state of an energy counter at one moment.
struct CounterCheckpoint {
  double joules = 0;
  /// The variance comes from not knowing exactly when the counter stepped, or the load in between.
  double variance = 0;
  double max_error = 0;  ///< This is the upper bound of those errors.
  /// These joules so far came from the power readings, to bridge resets.
  double bridged_joules = 0;
  double resets = 0;  ///< This counts the resets so far.
  /// The seconds so far in which the counter ran ahead of the power readings, minus those in which
  /// it fell behind.
  double seconds_ahead = 0;
};

/// The recent steps of one energy counter. A reading is as old as the counter's last step, so each
/// new value is dated back to when that step probably happened.
class CounterTrace {
 public:
  /// If the counter was reset, `watts` is used to bridge the interval.
  void add(double time, const Value& counter, const Value& watts, const SensorTraits& sensor);

  /// Returns nothing if the counter has never moved, or was absent or stuck at that time.
  [[nodiscard]] std::optional<CounterCheckpoint> checkpoint(
      double time, const std::optional<PowerCheckpoint>& power) const;

  /// Returns whether the counter has been read for a while up to `time` without moving.
  [[nodiscard]] bool is_stuck(double time) const;

  void forget_before(double time);

 private:
  struct CounterStep {
    double time = 0;
    double spread = 0;  ///< This is the width of the interval in which the step happened.
    double joules = 0;
    double bridged_joules = 0;
    double resets = 0;
    double seconds_ahead = 0;
  };

  std::deque<CounterStep> steps_;
  std::optional<double> watts_at_last_step_;
  double last_slope_ = 0;
  double last_reading_ = 0;
  double last_read_at_ = 0;
};

}  // namespace gwatt::energy
