#pragma once

#include <deque>
#include <optional>

#include "lib/energy/sensor.hpp"
#include "lib/energy/spacing.hpp"

namespace gwatt::energy {

/// How far to either side of a window's edge the load's variation is judged, in seconds.
inline constexpr double context_seconds = 4;

/// Sums since the first sample. A window's are the difference of two.
struct Tally {
  double joules = 0;
  double variance = 0;  ///< Of the joules, from the time that the samples did not see.
  double gap_seconds = 0;
  double gap_joules = 0;  ///< Those that were interpolated over gaps.
  double gap_error = 0;
  double throttled_seconds = 0;

  void add(const Tally& other, double times = 1);
};

/// A power trace at one moment.
struct PowerMark {
  Tally tally;
  double watts = 0;
  double watts_before = 0;  ///< The last reading that knows nothing of the time after this moment.
  double watts_after = 0;   ///< The first that knows nothing of the time before.
  double change = 0;        ///< The range of the readings that may belong to this moment.
  double range = 0;         ///< The range of the readings on its calmer side.
  double swing = 0;     ///< The most joules by which a stretch of that side departs from its mean.
  double spacing = 0;   ///< Seconds between samples.
  double distance = 0;  ///< Seconds to the nearest sample, but for a gap.
  double blind = 0;     ///< Seconds to the nearest sample, for a moment well outside the trace.
};

/// The recent readings of one power sensor, with running sums.
class PowerTrace {
 public:
  /// Times must not go back.
  void add(double time, const Value& watts, bool throttled, const SensorTraits& sensor);

  /// Absent if there has been no reading.
  [[nodiscard]] std::optional<PowerMark> mark(double time, const SensorTraits& sensor) const;

  /// Why readings were last absent.
  [[nodiscard]] Reason absence() const { return absence_; }

  /// Marks stay right from `time` on, and before the first reading.
  void forget_before(double time);

 private:
  struct Point {
    double time = 0;
    double watts = 0;
    bool throttled = false;
    Tally tally;
  };
  using Points = std::deque<Point>;

  [[nodiscard]] PowerMark beyond(const Point& nearest, double time) const;
  [[nodiscard]] Points::const_iterator first_after(double time) const;
  void describe_surroundings(PowerMark& mark, double time, const SensorTraits& sensor) const;

  Points points_;
  Point first_;
  Spacing spacing_;
  double peak_ = 0;
  bool missed_one_ = false;
  Reason absence_ = Reason::unsupported;
};

}  // namespace gwatt::energy
