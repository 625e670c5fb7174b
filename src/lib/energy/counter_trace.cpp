#include "lib/energy/counter_trace.hpp"

namespace gwatt::energy {
namespace {

constexpr double max_watts = 1e4;
constexpr double max_seconds_between_steps = 1.5;

double square(double number) { return number * number; }

}  // namespace

void CounterTrace::add(double time, const Value& counter, const Value& watts,
                       const SensorTraits& sensor) {
  const auto reading = counter.number();
  if (!reading) return;
  const double growth = *reading - std::exchange(last_reading_, *reading);
  const double seconds = time - std::exchange(last_read_at_, time);
  const auto power = range_checked(watts, 0, max_watts).number();
  if (steps_.empty()) {
    watts_at_last_step_ = power;
    steps_.push_back({time - sensor.counter_step / 2, sensor.counter_step});
    return;
  }
  if (growth == 0) return;
  const std::optional<double> earlier_power = std::exchange(watts_at_last_step_, power);
  CounterStep step = steps_.back();
  step.spread = std::min(seconds, sensor.counter_step);
  const double elapsed = time - step.spread / 2 - std::exchange(step.time, time - step.spread / 2);
  if (growth > 0 && growth < max_watts * (elapsed + 1)) {
    step.joules += growth;
    if (elapsed > 0) last_slope_ = growth / elapsed;
    if (power && earlier_power) {
      if (last_slope_ > 1.05 * std::max(*power, *earlier_power)) step.seconds_ahead += elapsed;
      if (last_slope_ < 0.95 * std::min(*power, *earlier_power)) step.seconds_ahead -= elapsed;
    }
  } else {
    const double bridge =
        (earlier_power.value_or(last_slope_) + power.value_or(last_slope_)) / 2 * elapsed;
    step.joules += bridge;
    step.bridged_joules += bridge;
    ++step.resets;
  }
  if (elapsed <= 0) steps_.pop_back();
  steps_.push_back(step);
}

std::optional<CounterCheckpoint> CounterTrace::checkpoint(
    double time, const std::optional<PowerCheckpoint>& power) const {
  if (steps_.size() < 2) return std::nullopt;
  const auto next = std::ranges::upper_bound(steps_, time, {}, &CounterStep::time);
  const auto after = std::clamp(next, steps_.begin() + 1, steps_.end() - 1);
  const CounterStep& before = *(after - 1);
  const double seconds = after->time - before.time;
  const double slope = (after->joules - before.joules) / seconds;
  const double part = std::clamp((time - before.time) / seconds, 0.0, 1.0);
  const double outside = time - std::lerp(before.time, after->time, part);
  if (std::abs(outside) > max_seconds_between_steps) return std::nullopt;

  const double watts = power ? power->watts : slope;
  const double watts_before = power ? power->watts_before : slope;
  const double watts_after = power ? power->watts_after : slope;
  // Work tends to begin and end with a window, so a change of load within this step is placed at
  // the window's edge.
  const double whole = std::lerp(watts_after, watts_before, part);
  const double share = whole > 0 ? watts_before * part / whole : part;
  // Across a gap in the samples the load may have been anything.
  const bool is_in_gap =
      !power || seconds > std::max(4 * power->spacing, max_seconds_between_steps);
  const double change = is_in_gap ? std::max(slope, watts) : power->change;
  const double load_change_error = change * (seconds * part * (1 - part) + std::abs(outside));
  const double early = (1 - part) * before.spread * std::max(watts, watts_before);
  const double late = part * after->spread * std::max(watts, watts_after);
  return CounterCheckpoint{std::lerp(before.joules, after->joules, share) + watts * outside,
                           (square(early) + square(late)) / 12 + square(load_change_error / 2),
                           (early + late) / 2 + load_change_error,
                           std::lerp(before.bridged_joules, after->bridged_joules, part),
                           std::lerp(before.resets, after->resets, part),
                           std::lerp(before.seconds_ahead, after->seconds_ahead, part)};
}

bool CounterTrace::is_stuck(double time) const {
  return !steps_.empty() &&
         std::min(time, last_read_at_) - steps_.back().time > max_seconds_between_steps;
}

void CounterTrace::forget_before(double time) {
  while (steps_.size() > 2 && steps_[1].time < time) steps_.pop_front();
}

}  // namespace gwatt::energy
