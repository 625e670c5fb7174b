#include "features/govern/optimizer.hpp"

#include <ranges>

namespace gwatt::app {
namespace {

// Work is measured in windows of this many seconds and samples, or of two long samples.
constexpr double window_seconds = 3, window_samples = 6, long_window_seconds = 20;
// A window is so many times as long as the job's recurring stalls, up to a limit.
constexpr double stalls_in_window = 25, max_window_seconds = 120;
// A setting under which nothing has been measured for this long is given up.
constexpr double max_seconds_without_work = 180;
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

}  // namespace

// A server's time is that of its requests, so what came before them allows no slowdown.
void Optimizer::set_server(bool is_server) {
  if (!std::exchange(is_server_, is_server) && is_server) work_time_ = allowed_time_ = 0;
}

void Optimizer::note_default_clock(double megahertz) {
  if (phase_.trials_made > 0) return;
  phase_.default_clock = std::max(phase_.default_clock, megahertz);
}

void Optimizer::set_stall(double seconds) {
  noise_.set_stall(seconds);
  min_window_ = std::min(stalls_in_window * seconds, max_window_seconds);
}

double Optimizer::worst_slowdown(const control::SettingValues& setting) const {
  double worst = 0;
  for (const SearchAxis& axis : reached_axes()) {
    if (setting.contains(axis.kind))
      worst = std::max(worst, axis.start / setting.at(axis.kind) - 1);
  }
  return worst;
}

std::vector<SearchAxis> Optimizer::reached_axes() const {
  std::vector<SearchAxis> axes = axes_;
  for (SearchAxis& axis : axes) {
    if (axis.kind == control::SettingKind::gpu_clock && phase_.default_clock > 0)
      axis.start = std::min(axis.start, phase_.default_clock);
  }
  return axes;
}

SettingUse& Optimizer::use_of(const control::SettingValues& setting) {
  const auto [use, is_new] = phase_.uses.try_emplace(setting);
  if (is_new) use->second.worst_slowdown = worst_slowdown(setting);
  return use->second;
}

void Optimizer::pass(const Interval& interval, const control::SettingValues& in_force) {
  const double work_time = interval.seconds * interval.weight;
  work_time_ += work_time;
  allowed_time_ += work_time * bound_ / (1 + bound_);
  if (interval.weight > 0) weight_ = interval.weight;
  SettingUse& use = use_of(in_force);
  use.seconds += interval.seconds;
  use.joules += interval.joules;
  use.work_time += work_time;
  log_.pass(interval.seconds, in_force);
  if (step_.setting.empty()) return;
  if (in_force == step_.setting) step_.seconds_without_work += interval.seconds;
  if (step_.seconds_without_work > max_seconds_without_work) {
    use.unmeasured_seconds += step_.seconds_without_work;
    if (is_holding()) return begin_phase();
    phase_.stalling.insert(step_.setting);
    end_step();
  } else if (is_holding() ? !may_hold(step_.setting) : has_overdrawn(interval, in_force)) {
    end_step();
  }
}

// A trial was started for its worst case, but may last longer than was planned.
bool Optimizer::has_overdrawn(const Interval& interval, const control::SettingValues& in_force) {
  if (in_force != step_.setting) return false;
  step_.spare_time += interval.seconds * interval.weight *
                      (bound_ / (1 + bound_) - step_.worst_slowdown / (1 + step_.worst_slowdown));
  return step_.spare_time < 0;
}

void Optimizer::add(const MeasuredWork& work) {
  step_.seconds_without_work = 0;
  MeasuredWork& window = step_.window;
  window.add(work);
  if (!window.is_known()) return;
  const bool is_whole = (window.seconds >= window_seconds && window.samples >= window_samples) ||
                        (window.seconds >= long_window_seconds && window.samples >= 2);
  if ((is_whole && window.seconds >= min_window_) || is_far_too_slow(window)) end_window();
}

void Optimizer::note_unmeasured(double seconds, const control::SettingValues& in_force) {
  use_of(in_force).unmeasured_seconds += seconds;
}

// A setting that slows the steps threefold looks like a pause, and would be tried for ever.
void Optimizer::note_pause(double seconds, const control::SettingValues& in_force) {
  if (in_force.empty()) return;
  note_unmeasured(seconds, in_force);
  if (step_.kind == TrialKind::trial && in_force == step_.setting && ++step_.pauses >= 2 &&
      step_.window.samples == 0) {
    phase_.stalling.insert(step_.setting);
    return end_step();
  }
  phase_.seconds_in_pauses += seconds;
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
  const double noise =
      noise_.of_time(window.seconds) * std::sqrt(std::max(baseline.seconds / window.seconds, 1.0));
  return window.log_time() - baseline.log_time() > std::log1p(bound_ + 0.08) + 4 * noise;
}

bool Optimizer::is_outlier(const MeasuredWork& window) const {
  if (phase_.trials.baselines().empty() || step_.kind == TrialKind::trial) return false;
  const MeasuredWork& baseline = phase_.trials.baselines().back();
  const auto known = phase_.effects.find(step_.setting);
  const Effect effect = known != phase_.effects.end() ? known->second : Effect();
  const double seconds = std::min(baseline.seconds, window.seconds);
  const auto differs = [&](double difference, double expected, double noise) {
    return std::abs(difference - std::log1p(expected)) >
           std::max({min_change, change_threshold_, 5 * noise});
  };
  return differs(window.log_time() - baseline.log_time(), effect.slowdown,
                 noise_.of_time(seconds)) ||
         differs(window.log_energy() - baseline.log_energy(), effect.extra_energy,
                 noise_.of_energy(seconds));
}

// An outlier is left out under any setting, so that none looks better or worse for it.
void Optimizer::end_window() {
  const MeasuredWork window = std::exchange(step_.window, {});
  const bool follows_outlier = std::exchange(step_.follows_outlier, is_outlier(window));
  if (step_.follows_outlier) {
    note_unmeasured(window.seconds, step_.setting);
    if (follows_outlier) note_change();
    return;
  }
  step_.done.add(window);
  if (--step_.windows_left == 0) end_step();
}

// If phases end as soon as they begin, the job is noisier than was thought.
void Optimizer::note_change() {
  if (phase_.trials.baselines().size() < baselines_of_steady_phase)
    change_threshold_ = std::min(2 * std::max(change_threshold_, min_change), max_change);
  begin_phase();
}

void Optimizer::record_step() {
  if (!step_.setting.empty() && !step_.follows_outlier && step_.window.samples >= 2)
    step_.done.add(step_.window);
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
  for (const control::SettingValues& setting : phase_.stalling) phase_.effects.erase(setting);
  // A pause runs under the setting until it is noticed, and may be bound by compute.
  double held = 0;
  for (const auto& [setting, use] : phase_.uses) held += setting.empty() ? 0 : use.seconds;
  const double share = std::min(phase_.seconds_in_pauses / std::max(held, 1.0), 1.0);
  phase_.planned = phase_.effects;
  for (auto& [setting, effect] : phase_.planned) {
    if (share > 0)
      effect.slowdown += share * std::max(worst_slowdown(setting) - effect.slowdown, 0.0);
  }
  for (const control::SettingValues& setting : phase_.stalling)
    phase_.planned[setting] = {1 + 2 * bound_, 0, 0, 0, max_repeats};
}

void Optimizer::end_step() {
  record_step();
  update_effects();
  if (phase_.trials.size() > max_remembered_trials) {
    closed_.add(savings_of(std::exchange(phase_.uses, {}), phase_.effects, is_server_));
    phase_.seconds_in_pauses = 0;
    phase_.trials.forget_older_half();
    update_effects();
  }
  step_ = plan(step_);
}

void Optimizer::finish() {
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
  return allowed_time_ - so_far.lost_time - error_margin * so_far.lost_time_error -
         (1 - error_margin) * so_far.unmeasured_error;
}

bool Optimizer::may_hold(const control::SettingValues& setting) const {
  const auto known = phase_.planned.find(setting);
  return known != phase_.planned.end() && known->second.slowdown <= held_share_of_bound * bound_ &&
         spare_time() > 0;
}

// One trial can look good by chance, and many settings are tried.
const Effects::value_type* Optimizer::best() const {
  Effects sure = phase_.planned;
  std::erase_if(sure, [](const auto& entry) {
    const Effect& effect = entry.second;
    return !effect.clearly_saves() ||
           (effect.trials < 2 && effect.extra_energy + 2 * effect.energy_error >= 0);
  });
  const auto* const cheapest = cheapest_within(sure, held_share_of_bound * bound_);
  return cheapest != nullptr ? &*phase_.planned.find(cheapest->first) : nullptr;
}

// Returns a setting that seems to beat the best but not surely, or else the one that may, within
// its errors, beat it by most.
std::optional<Candidate> Optimizer::next_repeat() const {
  const auto* const chosen = best();
  double lowest = (chosen != nullptr ? chosen->second.extra_energy : 0) - worthwhile_gain;
  const auto repeat_of = [](const Effects::value_type& entry) {
    return Candidate{entry.first,
                     std::max(entry.second.slowdown + entry.second.slowdown_error, 0.0)};
  };
  const auto* const unsure = cheapest_within(phase_.planned, bound_);
  if (unsure != nullptr && unsure->second.extra_energy < lowest &&
      unsure->second.trials < max_repeats)
    return repeat_of(*unsure);
  std::optional<Candidate> next;
  for (const auto& entry : phase_.planned) {
    const Effect& effect = entry.second;
    const double at_best = effect.extra_energy - effect.energy_error / 2;
    if (&entry == chosen || effect.trials >= max_repeats || at_best >= lowest ||
        effect.slowdown - effect.slowdown_error / 2 > bound_) {
      continue;
    }
    lowest = at_best;
    next = repeat_of(entry);
  }
  return next;
}

// The search ends at the first setting past the bound, and one trial of it may have been disturbed.
// That is checked at once if it was slower than can be, and otherwise between later holds.
std::optional<Candidate> Optimizer::next_check() const {
  for (const auto& [setting, effect] : phase_.planned | std::views::reverse) {
    if (effect.slowdown <= bound_) continue;
    const double worst = worst_slowdown(setting);
    const bool is_due = phase_.holds > 1 || effect.slowdown > worst + 0.02;
    const bool is_unsure = effect.trials == 1 ||
                           (effect.trials == 2 && effect.slowdown - effect.slowdown_error < bound_);
    if (!is_due || !is_unsure) break;
    return Candidate{setting, worst};
  }
  return std::nullopt;
}

std::optional<Candidate> Optimizer::next_trial() const {
  const bool is_searching = phase_.holds == 0 && phase_.trials_made < first_trials * axes_.size();
  if (!is_searching && (phase_.holds == 0 || phase_.trials_since_hold > 0)) return std::nullopt;
  if (auto untried = next_candidate(reached_axes(), phase_.planned, bound_)) return untried;
  const std::optional<Candidate> repeat = next_repeat();
  return repeat ? repeat : next_check();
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
    const double work_time =
        (std::max(baselines.back().seconds, min_window_) + trial_overhead_seconds) * weight_;
    if (spare_time() >= work_time * trial->worst_slowdown / (1 + trial->worst_slowdown)) {
      ++phase_.trials_made, ++phase_.trials_since_baseline, ++phase_.trials_since_hold;
      return {TrialKind::trial, trial->setting, 1, trial->worst_slowdown, spare_time()};
    }
  }
  // The first search waits at the default for time to spare, and ends with a baseline.
  if (phase_.holds == 0 && (trial || last.kind != TrialKind::baseline)) return {};
  const auto* const chosen = best();
  if (chosen != nullptr && !may_hold(chosen->first)) return {};
  if (phase_.holds == 0) log_.note_settled();
  const std::size_t doublings = std::min<std::size_t>(phase_.holds++, 4);
  phase_.trials_since_hold = 0;
  return {TrialKind::hold, chosen != nullptr ? chosen->first : control::SettingValues(),
          std::min(first_hold_windows << doublings, max_hold_windows)};
}

}  // namespace gwatt::app
