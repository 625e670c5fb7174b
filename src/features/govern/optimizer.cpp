#include "features/govern/optimizer.hpp"

namespace gwatt::app {
namespace {

// Work is measured in windows of this many seconds and samples, or of two long samples.
constexpr double window_seconds = 3, window_samples = 6, long_window_seconds = 20;
// A trial also takes this long to be set and noticed.
constexpr double trial_overhead_seconds = 2;

// A phase's first search has this many trials for each axis. Later, one comes between two holds.
constexpr std::size_t first_trials = 14, trials_between_baselines = 2;
constexpr std::size_t max_repeats = 6;
// A repeat must have the chance of saving this much more than the best setting.
constexpr double worthwhile_gain = 0.005;
// Holds double in length from the first number of windows to the second.
constexpr std::size_t first_hold_windows = 6, max_hold_windows = 40;
// Baselines take some of the run's time, so a held setting may be slightly slower than the bound.
constexpr double held_share_of_bound = 1.03;
// This share of the lost time's error is counted as lost.
constexpr double error_margin = 0.6;

constexpr double min_excess = 0.03;
constexpr double min_change = 0.05, max_change = 0.5;
constexpr std::size_t baselines_of_steady_phase = 4, max_remembered_trials = 200;

bool is_whole_window(const MeasuredWork& work) {
  return (work.seconds >= window_seconds && work.samples >= window_samples) ||
         (work.seconds >= long_window_seconds && work.samples >= 2);
}

}  // namespace

// A server's time is that of its requests, so what came before them allows no slowdown.
void Optimizer::set_server(bool is_server) {
  if (!std::exchange(is_server_, is_server) && is_server) work_time_ = allowed_time_ = 0;
}

void Optimizer::note_default_clock(double megahertz) {
  if (phase_.trials_made > 0) return;
  phase_.clock_sum += megahertz;
  ++phase_.clock_count;
}

void Optimizer::pass(const Interval& interval, const control::SettingValues& in_force) {
  const double work_time = interval.seconds * interval.weight;
  work_time_ += work_time;
  allowed_time_ += work_time * bound_ / (1 + bound_);
  if (interval.weight > 0) weight_ = interval.weight;
  SettingUse& use = phase_.uses[in_force];
  use.seconds += interval.seconds;
  use.joules += interval.joules;
  use.work_time += work_time;
  if (in_force == step_.setting) use.worst_slowdown = step_.worst_slowdown;
  log_.pass(interval.seconds, in_force);
  if (is_holding() && !may_hold(step_.setting)) end_step();
}

void Optimizer::add(const MeasuredWork& work) {
  step_.window.add(work);
  if (!step_.window.is_known()) return;
  if (is_whole_window(step_.window) || is_far_too_slow(step_.window)) end_window();
}

// A setting that slows the steps threefold looks like a pause, and would be tried for ever.
void Optimizer::note_pause(double seconds, const control::SettingValues& in_force) {
  if (in_force.empty()) return;
  phase_.uses[in_force].unmeasured_seconds += seconds;
  if (step_.kind != TrialKind::trial || in_force != step_.setting) return;
  if (++step_.pauses < 2 || step_.window.samples > 0) return;
  phase_.stalling.insert(step_.setting);
  end_step();
}

// The excess is partly in the setting's estimate too, hence its large error.
void Optimizer::note_slow_work(double work_time, double slowdown,
                               const control::SettingValues& in_force) {
  const auto known = phase_.effects.find(in_force);
  if (known == phase_.effects.end() || slowdown < known->second.slowdown + min_excess) return;
  const double excess = work_time * (1 / (1 + known->second.slowdown) - 1 / (1 + slowdown));
  closed_.add({excess, excess, 0, 0});
}

bool Optimizer::is_far_too_slow(const MeasuredWork& window) const {
  if (step_.kind != TrialKind::trial || window.samples < 2 || window.seconds < 0.4) return false;
  const MeasuredWork& baseline = phase_.trials.baselines().back();
  const double noise = noise_.of_time() * std::sqrt(baseline.seconds / window.seconds);
  return window.log_time() - baseline.log_time() > std::log1p(bound_ + 0.08) + 4 * noise;
}

bool Optimizer::is_outlier(const MeasuredWork& window) const {
  if (phase_.trials.baselines().empty() || step_.kind == TrialKind::trial) return false;
  const MeasuredWork& baseline = phase_.trials.baselines().back();
  const auto known = phase_.effects.find(step_.setting);
  const Effect effect = known != phase_.effects.end() ? known->second : Effect();
  const auto differs = [&](double difference, double expected, double noise) {
    return std::abs(difference - std::log1p(expected)) >
           std::max({min_change, change_threshold_, 5 * noise});
  };
  return differs(window.log_time() - baseline.log_time(), effect.slowdown, noise_.of_time()) ||
         differs(window.log_energy() - baseline.log_energy(), effect.extra_energy,
                 noise_.of_energy());
}

// A lone outlier counts against a setting, but not against the default. So a job that stumbles now
// and then makes a setting look worse than it is, and never better.
void Optimizer::end_window() {
  const MeasuredWork window = std::exchange(step_.window, {});
  if (is_outlier(window)) {
    if (!step_.outlier) {
      step_.outlier = window;
      return;
    }
    phase_.uses[step_.setting].unmeasured_seconds += step_.outlier->seconds + window.seconds;
    return note_change();
  }
  if (const auto outlier = std::exchange(step_.outlier, {}); outlier && is_holding())
    step_.done.add(*outlier);
  step_.done.add(window);
  if (--step_.windows_left == 0) end_step();
}

// If phases end as soon as they begin, the job is noisier than was thought.
void Optimizer::note_change() {
  if (phase_.trials.baselines().size() < baselines_of_steady_phase)
    change_threshold_ = std::min(1.4 * std::max(change_threshold_, min_change), max_change);
  step_.outlier.reset();
  begin_phase();
}

void Optimizer::record_step() {
  if (!step_.done.is_known()) return;
  const std::vector<MeasuredWork>& baselines = phase_.trials.baselines();
  log_.add(step_.kind, step_.setting, step_.done,
           baselines.empty() ? step_.done : baselines.back());
  if (step_.kind == TrialKind::baseline && !baselines.empty()) {
    noise_.add(baselines.back(), step_.done);
    change_threshold_ *= 0.95;
  }
  if (step_.kind == TrialKind::baseline || !step_.setting.empty())
    phase_.trials.add(step_.setting, step_.done);
}

void Optimizer::update_effects() {
  phase_.effects = phase_.trials.effects(noise_);
  for (const control::SettingValues& setting : phase_.stalling)
    phase_.effects[setting] = {1 + 2 * bound_, 0, 0, 0, max_repeats};
}

void Optimizer::end_step() {
  record_step();
  update_effects();
  if (phase_.trials.size() > max_remembered_trials) {
    closed_.add(savings_of(std::exchange(phase_.uses, {}), phase_.effects, is_server_));
    phase_.trials.forget_older_half();
    update_effects();
  }
  step_ = plan(step_);
}

void Optimizer::finish() {
  if (!step_.setting.empty() && !step_.outlier && step_.window.samples >= 2)
    step_.done.add(step_.window);
  record_step();
  step_ = {};
  update_effects();
  const auto* const chosen = best();
  log_.note_effects(phase_.effects, chosen != nullptr ? chosen->first : control::SettingValues());
}

void Optimizer::begin_phase() {
  finish();
  closed_.add(savings_of(phase_.uses, phase_.effects, is_server_));
  phase_ = {};
  log_.begin_phase();
}

Savings Optimizer::savings() const {
  Savings all = closed_;
  all.add(savings_of(phase_.uses, phase_.effects, is_server_));
  return all;
}

double Optimizer::spare_time() const {
  const Savings so_far = savings();
  return allowed_time_ - so_far.lost_time - error_margin * so_far.lost_time_error;
}

// A setting that is far within the bound gains time, and so is held even when none is spare.
bool Optimizer::may_hold(const control::SettingValues& setting) const {
  const auto known = phase_.effects.find(setting);
  if (known == phase_.effects.end()) return setting.empty();
  const Effect& effect = known->second;
  if (effect.slowdown > held_share_of_bound * bound_) return false;
  return effect.slowdown + effect.slowdown_error < bound_ / 2 || spare_time() > 0;
}

// One trial can look good by chance, and many settings are tried.
const Effects::value_type* Optimizer::best() const {
  Effects sure = phase_.effects;
  std::erase_if(sure, [](const auto& entry) {
    const Effect& effect = entry.second;
    return !effect.clearly_saves() ||
           (effect.trials < 2 && effect.extra_energy + 2 * effect.energy_error >= 0);
  });
  const auto* const cheapest = cheapest_within(sure, held_share_of_bound * bound_);
  return cheapest != nullptr ? &*phase_.effects.find(cheapest->first) : nullptr;
}

// Returns the setting that may, within its errors, beat the best by most.
std::optional<Candidate> Optimizer::next_repeat() const {
  const auto* const chosen = best();
  double lowest = (chosen != nullptr ? chosen->second.extra_energy : 0) - worthwhile_gain;
  std::optional<Candidate> next;
  for (const auto& entry : phase_.effects) {
    const auto& [setting, effect] = entry;
    const double at_best = effect.extra_energy - effect.energy_error / 2;
    if (&entry == chosen || effect.trials >= max_repeats || at_best >= lowest ||
        effect.slowdown - effect.slowdown_error / 2 > bound_) {
      continue;
    }
    lowest = at_best;
    next = {setting, std::max(effect.slowdown + effect.slowdown_error, 0.0)};
  }
  return next;
}

std::optional<Candidate> Optimizer::next_trial() const {
  const bool is_searching = phase_.holds == 0 && phase_.trials_made < first_trials * axes_.size();
  if (!is_searching && (phase_.holds == 0 || phase_.trials_since_hold > 0)) return std::nullopt;
  std::vector<SearchAxis> axes = axes_;
  for (SearchAxis& axis : axes) {
    if (axis.kind == control::SettingKind::gpu_clock && phase_.clock_count > 0)
      axis.start = std::min(axis.start, phase_.clock_sum / phase_.clock_count);
  }
  const std::optional<Candidate> untried = next_candidate(axes, phase_.effects, bound_);
  return untried ? untried : next_repeat();
}

Optimizer::Step Optimizer::plan(const Step& last) {
  if (last.kind == TrialKind::baseline) phase_.trials_since_baseline = 0;
  const std::vector<MeasuredWork>& baselines = phase_.trials.baselines();
  if (last.kind == TrialKind::hold || baselines.size() < 2 || axes_.empty() ||
      phase_.trials_since_baseline == trials_between_baselines) {
    return {};
  }
  const std::optional<Candidate> trial = next_trial();
  if (trial) {
    const double work_time = (baselines.back().seconds + trial_overhead_seconds) * weight_;
    if (spare_time() >= work_time * trial->worst_slowdown / (1 + trial->worst_slowdown)) {
      ++phase_.trials_made, ++phase_.trials_since_baseline, ++phase_.trials_since_hold;
      return {TrialKind::trial, trial->setting, trial->worst_slowdown};
    }
  }
  // The first search waits at the default for time to spare, and ends with a baseline.
  if (phase_.holds == 0 && (trial || last.kind != TrialKind::baseline)) return {};
  const auto* const chosen = best();
  if (chosen != nullptr && !may_hold(chosen->first)) return {};
  if (phase_.holds == 0) log_.note_settled();
  const std::size_t doublings = std::min<std::size_t>(phase_.holds++, 4);
  phase_.trials_since_hold = 0;
  return {TrialKind::hold, chosen != nullptr ? chosen->first : control::SettingValues(), bound_,
          std::min(first_hold_windows << doublings, max_hold_windows)};
}

}  // namespace gwatt::app
