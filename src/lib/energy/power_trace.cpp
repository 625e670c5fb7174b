#include "lib/energy/power_trace.hpp"

#include <algorithm>
#include <ranges>

namespace gwatt::energy {
namespace {

constexpr double most_traced_watts = 1e5;
constexpr double longest_harmless_miss = 0.5;
constexpr double shortest_side = 1;

struct Extent {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;

  void add(double number) {
    least = std::min(least, number);
    most = std::max(most, number);
  }
  [[nodiscard]] double size() const { return std::max(most - least, 0.0); }
};

struct Side {
  double seconds = 0;
  double swing = 0;
  double range = 0;
};

template <class Iterator>
Side side_between(const Iterator& first, const Iterator& end) {
  if (end - first < 2) return {};
  const double seconds = (end - 1)->time - first->time;
  if (seconds <= 0) return {};
  const double mean = ((end - 1)->tally.joules - first->tally.joules) / seconds;
  Extent departure;
  Extent watts;
  for (Iterator point = first; point != end; ++point) {
    departure.add(point->tally.joules - mean * (point->time - first->time));
    watts.add(point->watts);
  }
  return {seconds, departure.size(), watts.size()};
}

}  // namespace

void Tally::add(const Tally& other, double times) {
  joules += other.joules * times;
  variance += other.variance * times;
  gap_seconds += other.gap_seconds * times;
  gap_joules += other.gap_joules * times;
  gap_error += other.gap_error * times;
  throttled_seconds += other.throttled_seconds * times;
}

void PowerTrace::add(double time, const Value& watts, bool throttled, const SensorTraits& sensor) {
  const Value plausible = within(watts, 0, most_traced_watts);
  const auto number = plausible.number();
  if (!number) {
    absence_ = plausible.reason().value_or(Reason::error);
    missed_one_ = true;
    return;
  }
  Point point{time, *number, throttled, {}};
  peak_ = std::max(peak_, point.watts);
  const bool missed_one = std::exchange(missed_one_, false);
  if (points_.empty()) {
    points_.push_back(first_ = point);
    return;
  }
  const Point& last = points_.back();
  const double seconds = time - last.time;
  const double mean = (last.watts + point.watts) / 2;
  Tally step{.joules = mean * seconds};
  if (spacing_.add(seconds) || (missed_one && seconds > longest_harmless_miss)) {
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
  point.tally = last.tally;
  point.tally.add(step);
  if (seconds <= 0) points_.pop_back();
  points_.push_back(point);
}

std::optional<PowerMark> PowerTrace::mark(double time, const SensorTraits& sensor) const {
  if (points_.empty()) return std::nullopt;
  const auto after = first_after(time);
  PowerMark mark;
  if (after == points_.end()) {
    mark = beyond(points_.back(), time);
  } else if (after == points_.begin()) {
    mark = beyond(time < first_.time ? first_ : points_.front(), time);
  } else {
    const Point& before = *(after - 1);
    const double part = (time - before.time) / (after->time - before.time);
    mark.watts = std::lerp(before.watts, after->watts, part);
    if (after->tally.gap_seconds == before.tally.gap_seconds)
      mark.distance = std::min(time - before.time, after->time - time);
    mark.tally.add(before.tally, 1 - part);
    mark.tally.add(after->tally, part);
    mark.tally.joules =
        before.tally.joules + (before.watts + mark.watts) / 2 * (time - before.time);
  }
  mark.spacing = spacing_.usual();
  describe_surroundings(mark, time, sensor);
  return mark;
}

// The nearest reading is taken to hold, which is a gap unless it is only just outside.
PowerMark PowerTrace::beyond(const Point& nearest, double time) const {
  PowerMark mark{nearest.tally, nearest.watts};
  const double seconds = time - nearest.time;
  const double joules = nearest.watts * seconds;
  mark.tally.joules += joules;
  if (std::abs(seconds) > std::max(1.5 * spacing_.usual(), longest_harmless_miss)) {
    mark.blind = std::abs(seconds);
    mark.tally.add({.gap_seconds = seconds, .gap_joules = joules, .gap_error = peak_ * seconds});
  }
  return mark;
}

PowerTrace::Points::const_iterator PowerTrace::first_after(double time) const {
  return std::ranges::upper_bound(points_, time, {}, &Point::time);
}

void PowerTrace::describe_surroundings(PowerMark& mark, double time,
                                       const SensorTraits& sensor) const {
  auto point = first_after(time - sensor.period);
  if (point != points_.begin()) --point;
  Extent near;
  mark.watts_before = point->watts;
  for (; point != points_.end(); ++point) {
    near.add(point->watts);
    if (point->time <= time) mark.watts_before = point->watts;
    mark.watts_after = point->watts;
    if (point->time > time + sensor.period + sensor.window) break;
  }
  mark.change = near.size();

  // A real step in the load leaves one side calm. A load that beats against the sensor does not.
  const auto here = first_after(time);
  const Side before = side_between(first_after(time - context_seconds), here);
  const Side after = side_between(here, first_after(time + context_seconds));
  const bool both_count = std::min(before.seconds, after.seconds) >= shortest_side;
  const bool before_counts =
      both_count ? before.swing < after.swing : before.seconds > after.seconds;
  const Side& side = before_counts ? before : after;
  mark.swing = side.swing;
  mark.range = side.range;
}

void PowerTrace::forget_before(double time) {
  while (points_.size() > 2 && points_[1].time < time - context_seconds) points_.pop_front();
}

}  // namespace gwatt::energy
