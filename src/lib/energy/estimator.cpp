#include "lib/energy/estimator.hpp"

namespace gwatt::energy {
namespace {

// Errors here are two standard deviations, or bounds.

// A healthy GPU's counter and integrated power have been seen to agree this well.
constexpr double usual_disagreement = 0.01;
// A counter that is this many times below the power is broken. One above the power may have seen
// what the samples missed.
constexpr double max_disagreement_ratio = 3;
constexpr double max_plausible_watts = 3000;
constexpr double min_periods = 9.5;
constexpr double max_gap_share = 0.5;
constexpr double max_blind_share = 0.05;

// Readings lag, so the window loses the start of a change at one edge and gains it at the other.
double lag_error(const PowerCheckpoint& begin, const PowerCheckpoint& end,
                 const SensorTraits& sensor) {
  return sensor.lag() * (std::abs(end.watts - begin.watts) + begin.change + end.change);
}

// A sensor that is blind part of the time can show a fast, regular load as a slow wave.
double aliasing_error(const PowerCheckpoint& begin, const PowerCheckpoint& end, double seconds,
                      const SensorTraits& sensor) {
  const double unseen = sensor.unseen_share(end.spacing);
  const double swing = (begin.swing + end.swing) / 2;
  return std::min(swing * std::min(2 * unseen, 1.0),
                  (begin.range + end.range) / 2 * seconds * unseen);
}

double highest_near(const PowerCheckpoint& checkpoint) {
  return checkpoint.watts + checkpoint.change;
}

// Within one period the load may be a square wave between zero and twice its mean. A load that
// varies at all, or too fast for the samples, may also have done anything between a sample and an
// edge.
double hidden_error(const PowerCheckpoint& checkpoint, double seconds, const SensorTraits& sensor) {
  const double seen =
      seconds < checkpoint.spacing ? HUGE_VAL : 2 * std::max(checkpoint.range, checkpoint.change);
  const double variation = std::min(highest_near(checkpoint), seen);
  return std::max(checkpoint.watts * sensor.period / std::sqrt(12.0),
                  variation * checkpoint.distance);
}

Value to_six_digits(double number) {
  if (number <= 0) return 0.0;
  return rounded(number, std::pow(10.0, std::max(decimals_for(number, 6), 0.0)));
}

}  // namespace

void EnergyEstimator::add(const SensorCheckpoint& begin, const SensorCheckpoint& end,
                          double seconds, std::optional<double> pause, const SensorTraits& sensor) {
  // Every window may have the same edge error, but at most the energy of the pause before it.
  const auto at_edges = [&](double error) {
    return pause && end.power ? std::min(error, *pause * highest_near(*end.power)) : error;
  };
  if (begin.power && end.power) {
    const PowerCheckpoint& from = *begin.power;
    const PowerCheckpoint& to = *end.power;
    power_.add(to.sums);
    power_.add(from.sums, -1);
    power_seconds_ += seconds;
    blind_seconds_ += std::min(from.blind + to.blind, seconds);
    const double bound = std::max(highest_near(from), highest_near(to)) * seconds;
    const double edges =
        std::hypot(lag_error(from, to, sensor), aliasing_error(from, to, seconds, sensor));
    power_edge_error_ += at_edges(std::min(edges, bound));
    hidden_error_ += at_edges(std::min(
        std::hypot(hidden_error(from, seconds, sensor), hidden_error(to, seconds, sensor)), bound));
    spacing_ = std::max(spacing_, to.spacing);
  }
  counter_was_stuck_ = counter_was_stuck_ || end.counter_is_stuck;
  if (!begin.counter || !end.counter) return;
  const double joules = std::max(end.counter->joules - begin.counter->joules, 0.0);
  counter_seconds_ += seconds;
  counter_.joules += joules;
  counter_.variance += begin.counter->variance + end.counter->variance;
  counter_.max_error += begin.counter->max_error + end.counter->max_error;
  counter_.bridged_joules += end.counter->bridged_joules - begin.counter->bridged_joules;
  counter_.seconds_ahead += end.counter->seconds_ahead - begin.counter->seconds_ahead;
  counter_.resets += end.counter->resets - begin.counter->resets;
}

EnergyEstimator::JoulesWithError EnergyEstimator::by_power() const {
  const double sampling = 2 * std::sqrt(std::max(power_.variance, 0.0));
  return {power_.joules, std::hypot(sampling, power_edge_error_) + std::max(power_.gap_error, 0.0)};
}

EnergyEstimator::JoulesWithError EnergyEstimator::by_counter() const {
  return {counter_.joules, 2 * std::sqrt(counter_.variance) + counter_.bridged_joules};
}

bool EnergyEstimator::disagree() const {
  const JoulesWithError power = by_power();
  return std::abs(counter_.joules - power.joules) > calibration_error * power.joules + power.error +
                                                        counter_.max_error +
                                                        counter_.bridged_joules;
}

// The counter covers all of the time, but not exactly when the window begins and ends. Under a
// steady load the power does. Each is weighted by its precision, within the counter's error bound.
EnergyEstimator::JoulesWithError EnergyEstimator::by_both() const {
  const JoulesWithError counter = by_counter();
  const JoulesWithError power = by_power();
  const double power_error = std::hypot(power.error, usual_disagreement * power.joules);
  const double both = std::hypot(power_error, counter.error);
  if (both <= 0) return counter;
  const double weight = std::pow(counter.error / both, 2);
  const double max_error = counter_.max_error + counter_.bridged_joules;
  return {
      counter.joules + std::clamp(weight * (power.joules - counter.joules), -max_error, max_error),
      power_error * counter.error / both};
}

SensorEnergy EnergyEstimator::result(double seconds, double windows, const SensorTraits& sensor,
                                     Reason absence) const {
  constexpr double nearly = 1 - 1e-9;
  const double blind = blind_seconds_ + std::max(seconds * nearly - power_seconds_, 0.0);
  const bool has_power = power_seconds_ > 0 && blind <= max_blind_share * seconds &&
                         power_.gap_seconds <= max_gap_share * seconds;
  bool has_counter = seconds > 0 && counter_seconds_ >= seconds * nearly &&
                     counter_.bridged_joules <= max_gap_share * counter_.joules;
  const bool has_both = has_power && has_counter && !sensor.power_is_derived;

  SensorEnergy reading;
  // A difference that comes from a few moments is a burst between two samples.
  const bool differ = has_both && disagree();
  const bool is_conflicting = differ && (std::abs(counter_.seconds_ahead) > 0.7 * seconds ||
                                         counter_.joules * max_disagreement_ratio < power_.joules);
  reading.flags.counter_disagrees = is_conflicting || (has_power && counter_was_stuck_);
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

  JoulesWithError estimate = has_both && !differ ? by_both() : by_counter();
  if (is_conflicting) {
    has_counter = counter_.joules * max_disagreement_ratio >= power_.joules &&
                  counter_.joules <= max_plausible_watts * seconds;
    estimate.error += std::abs(counter_.joules - power_.joules);
  }
  // Two edges between the same two counter steps share most of their error.
  if (!is_conflicting) estimate.error = std::min(estimate.error, estimate.joules);
  if (!has_counter) estimate = by_power();
  reading.energy = to_six_digits(estimate.joules);
  reading.energy_error = to_six_digits(calibration_error * estimate.joules +
                                       std::hypot(estimate.error, hidden_error_));
  reading.energy_method = std::string(has_counter ? "counter" : "power");
  reading.mean_power = to_six_digits(estimate.joules / seconds);
  reading.flags.too_short =
      seconds / windows < std::max(min_periods * sensor.period, 1.5 * spacing_);
  return reading;
}

}  // namespace gwatt::energy
