#include "lib/energy/power_trace.hpp"

namespace gwatt::energy {
namespace {

constexpr double max_traced_watts = 1e5;
constexpr double max_harmless_miss_seconds = 0.5;
constexpr double min_side_seconds = 1;

struct MinMax {
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  void add(double number) {
    min = std::min(min, number);
    max = std::max(max, number);
  }
  [[nodiscard]] double size() const { return std::max(max - min, 0.0); }
};

struct SideVariation {
  double seconds = 0;
  double swing = 0;
  double range = 0;
};

template <class Iterator>
SideVariation side_between(const Iterator& first, const Iterator& end) {
  if (end - first < 2) return {};
  const double seconds = (end - 1)->time - first->time;
  if (seconds <= 0) return {};
  const double mean = ((end - 1)->sums.joules - first->sums.joules) / seconds;
  MinMax departure;
  MinMax watts;
  for (Iterator point = first; point != end; ++point) {
    departure.add(point->sums.joules - mean * (point->time - first->time));
    watts.add(point->watts);
  }
  return {seconds, departure.size(), watts.size()};
}

}  // namespace

void PowerSums::add(const PowerSums& other, double times) {
  joules += other.joules * times;
  variance += other.variance * times;
  gap_seconds += other.gap_seconds * times;
  gap_joules += other.gap_joules * times;
  gap_error += other.gap_error * times;
  throttled_seconds += other.throttled_seconds * times;
}

void PowerTrace::add(double time, const Value& watts, bool throttled, const SensorTraits& sensor) {
  const Value plausible = range_checked(watts, 0, max_traced_watts);
  const auto number = plausible.number();
  if (!number) {
    absence_ = plausible.reason().value_or(Reason::error);
    missed_one_ = true;
    return;
  }
  PowerTracePoint point{time, *number, throttled, {}};
  peak_ = std::max(peak_, point.watts);
  const bool missed_one = std::exchange(missed_one_, false);
  if (points_.empty()) {
    points_.push_back(first_ = point);
    return;
  }
  const PowerTracePoint& last = points_.back();
  const double seconds = time - last.time;
  const double mean = (last.watts + point.watts) / 2;
  PowerSums step{.joules = mean * seconds};
  if (gap_detector_.add(seconds) || (missed_one && seconds > max_harmless_miss_seconds)) {
    step.gap_seconds = seconds;
    step.gap_joules = step.joules;
    step.gap_error = std::max(mean, peak_ - mean) * seconds;
    if (!missed_one) absence_ = Reason::stalled;
  } else {
    // Half the square of a change estimates the load's variance. A reading stands for `stretch`.
    const double stretch = std::max(seconds, sensor.period);
    const double jump = (point.watts - last.watts) * stretch;
    step.variance = sensor.unseen_share(seconds) * jump * jump / 2;
    step.throttled_seconds = seconds * ((last.throttled ? 0.5 : 0) + (throttled ? 0.5 : 0));
  }
  point.sums = last.sums;
  point.sums.add(step);
  if (seconds <= 0) points_.pop_back();
  points_.push_back(point);
}

std::optional<PowerCheckpoint> PowerTrace::checkpoint(double time,
                                                      const SensorTraits& sensor) const {
  if (points_.empty()) return std::nullopt;
  const auto after = first_after(time);
  PowerCheckpoint checkpoint;
  if (after == points_.end()) {
    checkpoint = extrapolate(points_.back(), time);
  } else if (after == points_.begin()) {
    checkpoint = extrapolate(time < first_.time ? first_ : points_.front(), time);
  } else {
    const PowerTracePoint& before = *(after - 1);
    const double part = (time - before.time) / (after->time - before.time);
    checkpoint.watts = std::lerp(before.watts, after->watts, part);
    if (after->sums.gap_seconds == before.sums.gap_seconds)
      checkpoint.distance = std::min(time - before.time, after->time - time);
    checkpoint.sums.add(before.sums, 1 - part);
    checkpoint.sums.add(after->sums, part);
    checkpoint.sums.joules =
        before.sums.joules + (before.watts + checkpoint.watts) / 2 * (time - before.time);
  }
  checkpoint.spacing = gap_detector_.usual();
  describe_surroundings(checkpoint, time, sensor);
  return checkpoint;
}

// The nearest reading is assumed to hold. That counts as a gap, unless `time` is only just outside
// the trace.
PowerCheckpoint PowerTrace::extrapolate(const PowerTracePoint& nearest, double time) const {
  PowerCheckpoint checkpoint{nearest.sums, nearest.watts};
  const double seconds = time - nearest.time;
  const double joules = nearest.watts * seconds;
  checkpoint.sums.joules += joules;
  if (std::abs(seconds) > std::max(1.5 * gap_detector_.usual(), max_harmless_miss_seconds)) {
    checkpoint.blind = std::abs(seconds);
    checkpoint.sums.add(
        {.gap_seconds = seconds, .gap_joules = joules, .gap_error = peak_ * seconds});
  }
  return checkpoint;
}

PowerTrace::PowerTracePoints::const_iterator PowerTrace::first_after(double time) const {
  return std::ranges::upper_bound(points_, time, {}, &PowerTracePoint::time);
}

void PowerTrace::describe_surroundings(PowerCheckpoint& checkpoint, double time,
                                       const SensorTraits& sensor) const {
  auto point = first_after(time - sensor.period);
  if (point != points_.begin()) --point;
  MinMax near;
  checkpoint.watts_before = point->watts;
  for (; point != points_.end(); ++point) {
    near.add(point->watts);
    if (point->time <= time) checkpoint.watts_before = point->watts;
    checkpoint.watts_after = point->watts;
    if (point->time > time + sensor.period + sensor.window) break;
  }
  checkpoint.change = near.size();

  // A real step in the load leaves one side calm, unlike a load that aliases with the sensor.
  const auto here = first_after(time);
  const SideVariation before = side_between(first_after(time - context_seconds), here);
  const SideVariation after = side_between(here, first_after(time + context_seconds));
  const bool both_count = std::min(before.seconds, after.seconds) >= min_side_seconds;
  const bool before_counts =
      both_count ? before.swing < after.swing : before.seconds > after.seconds;
  const SideVariation& side = before_counts ? before : after;
  checkpoint.swing = side.swing;
  checkpoint.range = side.range;
}

void PowerTrace::forget_before(double time) {
  while (points_.size() > 2 && points_[1].time < time - context_seconds) points_.pop_front();
}

}  // namespace gwatt::energy
