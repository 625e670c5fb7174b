// Keeps the recent readings of a power sensor, integrates them, and tracks gaps and variation.
#pragma once

#include <deque>
#include <optional>

#include "lib/energy/gap_detector.hpp"
#include "lib/energy/sensor.hpp"

namespace gwatt::energy {

/// The load's variation is judged over this many seconds on each side of a window's edge.
inline constexpr double context_seconds = 4;

/// Sums since the first sample. A window's sums are the difference of those at its edges.
struct PowerSums {
  double joules = 0;
  /// This is the variance of `joules` from the time that the samples did not see.
  double variance = 0;
  double gap_seconds = 0;
  double gap_joules = 0;  ///< These joules were interpolated over gaps.
  double gap_error = 0;
  double throttled_seconds = 0;

  void add(const PowerSums& other, double times = 1);
};

/// The state of a power trace at one moment.
struct PowerCheckpoint {
  PowerSums sums;
  double watts = 0;
  double watts_before = 0;  ///< This is the last reading that covers no time after this moment.
  double watts_after = 0;   ///< This is the first reading that covers no time before this moment.
  double change = 0;        ///< This is the range of the readings that may cover this moment.
  double range = 0;  ///< This is the range of the readings on the calmer side of this moment.
  /// This is the most joules by which a stretch of that side departs from its mean.
  double swing = 0;
  double spacing = 0;   ///< Samples are usually this many seconds apart.
  double distance = 0;  ///< The nearest sample is this many seconds away. It is 0 within a gap.
  /// For a moment well outside the trace, the nearest sample is this many seconds away.
  double blind = 0;
};

class PowerTrace {
 public:
  /// REQUIRES: `time` never decreases.
  void add(double time, const Value& watts, bool throttled, const SensorTraits& sensor);

  /// Returns nothing if there has been no reading.
  [[nodiscard]] std::optional<PowerCheckpoint> checkpoint(double time,
                                                          const SensorTraits& sensor) const;

  /// Returns the reason why readings were last absent.
  [[nodiscard]] Reason absence() const { return absence_; }

  /// Drops old readings. Checkpoints stay correct from `time` on, and before the first reading.
  void forget_before(double time);

 private:
  struct PowerTracePoint {
    double time = 0;
    double watts = 0;
    bool throttled = false;
    PowerSums sums;
  };
  using PowerTracePoints = std::deque<PowerTracePoint>;

  [[nodiscard]] PowerCheckpoint extrapolate(const PowerTracePoint& nearest, double time) const;
  [[nodiscard]] PowerTracePoints::const_iterator first_after(double time) const;
  void describe_surroundings(PowerCheckpoint& checkpoint, double time,
                             const SensorTraits& sensor) const;

  PowerTracePoints points_;
  PowerTracePoint first_;
  GapDetector gap_detector_;
  double peak_ = 0;
  bool missed_one_ = false;
  Reason absence_ = Reason::unsupported;
};

}  // namespace gwatt::energy
