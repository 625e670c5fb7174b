#include "features/govern/paired_trials.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t remembered_differences = 20;
constexpr double min_variance = 1e-8;
// Noise is not independent from one second to the next, so a long trial's variance has this floor,
// as a share of a baseline's.
constexpr double min_relative_variance = 0.25;

// The weighted mean of some differences of logarithms.
struct WeightedMean {
  double weights = 0, sum = 0, squares = 0;

  void add(double value, double weight) {
    weights += weight;
    sum += weight * value;
    squares += weight * value * value;
  }
  [[nodiscard]] double mean() const { return sum / weights; }

  // The trials' own scatter counts if it is more than the baselines' noise explains.
  [[nodiscard]] double error(double by_noise, std::size_t count) const {
    if (count < 2) return by_noise;
    const double variance = std::max(squares / weights - mean() * mean(), 0.0);
    return std::max(by_noise, 2 * std::sqrt(variance / static_cast<double>(count - 1)));
  }
};

}  // namespace

void BaselineNoise::add(const MeasuredWork& before, const MeasuredWork& after) {
  count_ = std::min(count_ + 1, remembered_differences);
  const auto update = [&](double& variance, double difference) {
    const double by_stall =
        (std::pow(with_stall(0, before.seconds), 2) + std::pow(with_stall(0, after.seconds), 2)) /
        2;
    // A difference that stalls can explain says little of the other noise.
    const double weight = variance / (variance + by_stall) / static_cast<double>(count_);
    variance = std::max(std::lerp(variance, difference * difference / 2, weight), min_variance);
  };
  update(time_variance_, after.log_time() - before.log_time());
  update(energy_variance_, after.log_energy() - before.log_energy());
}

void PairedTrials::add(const control::SettingValues& setting, const MeasuredWork& work) {
  if (setting.empty()) return baselines_.push_back(work);
  trials_.push_back({setting, work, baselines_.size() - 1});
}

void PairedTrials::forget_older_half() {
  const std::size_t dropped = baselines_.size() / 2;
  baselines_.erase(baselines_.begin(), baselines_.begin() + static_cast<std::ptrdiff_t>(dropped));
  std::erase_if(trials_, [&](const PairedTrial& one) { return one.baseline_before < dropped; });
  for (PairedTrial& trial : trials_) trial.baseline_before -= dropped;
}

Effects PairedTrials::effects(const BaselineNoise& noise) const {
  std::map<control::SettingValues, std::vector<const PairedTrial*>> by_setting;
  for (const PairedTrial& trial : trials_) by_setting[trial.setting].push_back(&trial);
  Effects all;
  for (auto& [setting, trials] : by_setting) {
    const std::size_t made = trials.size();
    drop_disturbed(trials, noise);
    all[setting] = effect_of(trials, noise);
    all[setting].trials = made;
  }
  return all;
}

// One hiccup can make a short trial look far slower than the setting's others.
void PairedTrials::drop_disturbed(std::vector<const PairedTrial*>& trials,
                                  const BaselineNoise& noise) const {
  if (trials.size() < 3) return;
  const auto slowdown_of = [&](const PairedTrial* trial) {
    return trial->work.log_time() - baselines_[trial->baseline_before].log_time();
  };
  std::ranges::sort(trials, {}, slowdown_of);
  const double median = slowdown_of(trials[trials.size() / 2]);
  const double seconds = baselines_.back().seconds;
  std::erase_if(trials, [&](const PairedTrial* trial) {
    return trial->work.seconds < 2 * seconds &&
           slowdown_of(trial) > median + 6 * noise.of_time(seconds);
  });
}

// Neighbouring trials share a baseline, so each baseline's weights are added before they are
// squared.
Effect PairedTrials::effect_of(const std::vector<const PairedTrial*>& trials,
                               const BaselineNoise& noise) const {
  WeightedMean time, energy;
  std::map<std::size_t, double> baseline_weights;
  double variance = 0;
  // The variances are relative to that of the newest baseline.
  const double seconds = baselines_.back().seconds;
  const auto variance_of = [&](const MeasuredWork& baseline) {
    return std::pow(noise.of_time(baseline.seconds) / noise.of_time(seconds), 2);
  };
  for (const PairedTrial* const trial : trials) {
    const std::size_t first = trial->baseline_before;
    const std::size_t second = std::min(first + 1, baselines_.size() - 1);
    const MeasuredWork &before = baselines_[first], &after = baselines_[second], &own = trial->work;
    const double along =
        first == second ? 0 : (own.middle() - before.middle()) / (after.middle() - before.middle());
    const double own_variance =
        variance_of(before) * std::max(before.seconds / own.seconds, min_relative_variance);
    const double weight = 1 / (own_variance + variance_of(before) * (first == second ? 1 : 0.5));
    time.add(own.log_time() - std::lerp(before.log_time(), after.log_time(), along), weight);
    energy.add(own.log_energy() - std::lerp(before.log_energy(), after.log_energy(), along),
               weight);
    variance += weight * weight * own_variance;
    baseline_weights[first] += weight * (1 - along);
    baseline_weights[second] += weight * along;
  }
  for (const auto& [baseline, weight] : baseline_weights)
    variance += weight * weight * variance_of(baselines_[baseline]);
  const double factor = noise.error_factor() * std::sqrt(variance) / time.weights;
  return {std::expm1(time.mean()),
          std::exp(time.mean()) * time.error(factor * noise.of_time(seconds), trials.size()),
          std::expm1(energy.mean()),
          std::exp(energy.mean()) * energy.error(factor * noise.of_energy(seconds), trials.size()),
          trials.size()};
}

}  // namespace gwatt::app
