#include "lib/energy/estimate.hpp"

#include <algorithm>

namespace gwatt::energy {
namespace {

// Errors here are two standard deviations, or bounds.

// A healthy GPU's counter and integrated power have been seen to agree this well.
constexpr double usual_disagreement = 0.01;
// A counter this far below the power is broken. One above it may have seen what samples missed.
constexpr double widest_dispute = 3;
constexpr double most_believable_watts = 3000;
constexpr double fewest_periods = 9.5;
constexpr double most_gap_share = 0.5;
constexpr double most_blind_share = 0.05;

// A reading is late, so the window loses the start of a change at one edge and gains at the other.
double lag_error(const PowerMark& begin, const PowerMark& end, const SensorTraits& sensor) {
  return sensor.lag() * (std::abs(end.watts - begin.watts) + begin.change + end.change);
}

// A sensor that is blind part of the time can show a fast, regular load as a slow wave.
double beat_error(const PowerMark& begin, const PowerMark& end, double seconds,
                  const SensorTraits& sensor) {
  const double unseen = sensor.unseen_share(end.spacing);
  const double swing = (begin.swing + end.swing) / 2;
  return std::min(swing * std::min(2 * unseen, 1.0),
                  (begin.range + end.range) / 2 * seconds * unseen);
}

double highest_near(const PowerMark& mark) { return mark.watts + mark.change; }

// Within a period the load may be a square wave from nothing to twice its mean. And a load that
// varies at all, or too fast for the samples, may have done anything between them and an edge.
double hidden_error(const PowerMark& mark, double seconds, const SensorTraits& sensor) {
  const double seen = seconds < mark.spacing ? HUGE_VAL : 2 * std::max(mark.range, mark.change);
  const double variation = std::min(highest_near(mark), seen);
  return std::max(mark.watts * sensor.period / std::sqrt(12.0), variation * mark.distance);
}

Value to_six_digits(double number) {
  if (number <= 0) return 0.0;
  return rounded(number, std::pow(10.0, std::max(5 - std::floor(std::log10(number)), 0.0)));
}

}  // namespace

void Estimate::add(const Mark& begin, const Mark& end, double seconds, std::optional<double> pause,
                   const SensorTraits& sensor) {
  // Each window may err the same way at its edges, but only by what the pause before it can hold.
  const auto at_edges = [&](double error) {
    return pause && end.power ? std::min(error, *pause * highest_near(*end.power)) : error;
  };
  if (begin.power && end.power) {
    const PowerMark& from = *begin.power;
    const PowerMark& to = *end.power;
    power_.add(to.tally);
    power_.add(from.tally, -1);
    power_seconds_ += seconds;
    blind_seconds_ += std::min(from.blind + to.blind, seconds);
    const double most = std::max(highest_near(from), highest_near(to)) * seconds;
    const double edges =
        std::hypot(lag_error(from, to, sensor), beat_error(from, to, seconds, sensor));
    power_edge_error_ += at_edges(std::min(edges, most));
    hidden_error_ += at_edges(std::min(
        std::hypot(hidden_error(from, seconds, sensor), hidden_error(to, seconds, sensor)), most));
    spacing_ = std::max(spacing_, to.spacing);
  }
  counter_was_stuck_ = counter_was_stuck_ || end.counter_is_stuck;
  if (!begin.counter || !end.counter) return;
  const double joules = std::max(end.counter->joules - begin.counter->joules, 0.0);
  counter_seconds_ += seconds;
  counter_.joules += joules;
  counter_.variance += begin.counter->variance + end.counter->variance;
  counter_.slack += begin.counter->slack + end.counter->slack;
  counter_.filled += end.counter->filled - begin.counter->filled;
  counter_.seconds_ahead += end.counter->seconds_ahead - begin.counter->seconds_ahead;
  counter_.resets += end.counter->resets - begin.counter->resets;
}

Estimate::Figure Estimate::by_power() const {
  const double sampling = 2 * std::sqrt(std::max(power_.variance, 0.0));
  return {power_.joules, std::hypot(sampling, power_edge_error_) + std::max(power_.gap_error, 0.0)};
}

Estimate::Figure Estimate::by_counter() const {
  return {counter_.joules, 2 * std::sqrt(counter_.variance) + counter_.filled};
}

bool Estimate::disagree() const {
  const Figure power = by_power();
  return std::abs(counter_.joules - power.joules) >
         calibration_error * power.joules + power.error + counter_.slack + counter_.filled;
}

// The counter sees all of the time, but not just when the window begins and ends. Power knows that
// under a steady load. Each gets the weight of its precision, within what the counter allows.
Estimate::Figure Estimate::by_both() const {
  const Figure counter = by_counter();
  const Figure power = by_power();
  const double power_error = std::hypot(power.error, usual_disagreement * power.joules);
  const double both = std::hypot(power_error, counter.error);
  if (both <= 0) return counter;
  const double weight = std::pow(counter.error / both, 2);
  const double slack = counter_.slack + counter_.filled;
  return {counter.joules + std::clamp(weight * (power.joules - counter.joules), -slack, slack),
          power_error * counter.error / both};
}

Reading Estimate::result(double seconds, double windows, const SensorTraits& sensor,
                         Reason absence) const {
  constexpr double nearly = 1 - 1e-9;
  const double blind = blind_seconds_ + std::max(seconds * nearly - power_seconds_, 0.0);
  const bool has_power = power_seconds_ > 0 && blind <= most_blind_share * seconds &&
                         power_.gap_seconds <= most_gap_share * seconds;
  bool has_counter = seconds > 0 && counter_seconds_ >= seconds * nearly &&
                     counter_.filled <= most_gap_share * counter_.joules;
  const bool has_both = has_power && has_counter && !sensor.power_is_derived;

  Reading reading;
  // A difference that comes from a few moments is a burst between two samples.
  const bool differ = has_both && disagree();
  const bool in_dispute = differ && (std::abs(counter_.seconds_ahead) > 0.7 * seconds ||
                                     counter_.joules * widest_dispute < power_.joules);
  reading.flags.counter_disagrees = in_dispute || (has_power && counter_was_stuck_);
  reading.flags.throttled = power_.throttled_seconds > 1e-6;
  reading.flags.gap =
      power_.gap_seconds > 1e-6 || (power_seconds_ > 0 && blind > 0) || counter_.resets > 1e-6;
  if (!has_power && !has_counter) {
    const Value reason = seconds > 0 || absence != Reason::unsupported ? absence : Reason::pending;
    reading.energy = reading.energy_error = reading.energy_method = reading.mean_power = reason;
    const double seen = power_.joules - power_.gap_joules;
    reading.partial_energy = seen > 1e-6 ? to_six_digits(seen) : reason;
    return reading;
  }

  Figure figure = has_both && !differ ? by_both() : by_counter();
  if (in_dispute) {
    has_counter = counter_.joules * widest_dispute >= power_.joules &&
                  counter_.joules <= most_believable_watts * seconds;
    figure.error += std::abs(counter_.joules - power_.joules);
  }
  // Two edges between the same two steps share most of their error.
  if (!in_dispute) figure.error = std::min(figure.error, figure.joules);
  if (!has_counter) figure = by_power();
  reading.energy = to_six_digits(figure.joules);
  reading.energy_error =
      to_six_digits(calibration_error * figure.joules + std::hypot(figure.error, hidden_error_));
  reading.energy_method = std::string(has_counter ? "counter" : "power");
  reading.mean_power = to_six_digits(figure.joules / seconds);
  reading.flags.too_short =
      seconds / windows < std::max(fewest_periods * sensor.period, 1.5 * spacing_);
  return reading;
}

}  // namespace gwatt::energy
