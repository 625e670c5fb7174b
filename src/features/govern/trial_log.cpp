#include "features/govern/trial_log.hpp"

#include <ranges>

namespace gwatt::app {
namespace {

Value as_share(double share) { return rounded(share, 1e5); }

}  // namespace

void TrialLog::pass(double seconds, const control::SettingValues& in_force) {
  seconds_ += seconds;
  phase_seconds_[in_force] += seconds;
}

void TrialLog::add(TrialKind kind, const control::SettingValues& setting, const MeasuredWork& work,
                   const MeasuredWork& baseline) {
  constexpr std::array kinds{"baseline", "trial", "hold"};
  if (kind == TrialKind::trial && !std::exchange(has_tried_in_phase_, true)) ++phases_;
  if (trials_.size() == max_trials) trials_.erase(trials_.begin() + max_trials / 2);
  trials_.push_back({title_of(setting), kinds.at(static_cast<std::size_t>(kind)), work.begin,
                     work.end, as_share(std::expm1(work.log_time() - baseline.log_time())),
                     as_share(0 - std::expm1(work.log_energy() - baseline.log_energy()))});
}

void TrialLog::note_settled() {
  if (!settled_after_) settled_after_ = seconds_;
}

void TrialLog::note_effects(const Effects& effects, const control::SettingValues& chosen) {
  if (effects.empty() || seconds_ - phase_begin_ < longest_phase_) return;
  longest_phase_ = seconds_ - phase_begin_;
  const auto seconds_at = [&](const control::SettingValues& setting) {
    return rounded(phase_seconds_[setting], 10).number_or(0);
  };
  settings_ = {{{}, title_of({}), seconds_at({}), 0, 0.0, {}, 0.0, {}, chosen.empty()}};
  for (const auto& [setting, effect] : effects | std::views::reverse) {
    settings_.push_back({setting, title_of(setting), seconds_at(setting),
                         static_cast<double>(effect.trials), as_share(effect.slowdown),
                         as_share(effect.slowdown_error), as_share(0 - effect.extra_energy),
                         as_share(effect.energy_error), setting == chosen});
  }
}

void TrialLog::begin_phase() {
  phase_begin_ = seconds_;
  phase_seconds_.clear();
  has_tried_in_phase_ = false;
}

void TrialLog::fill(GovernorReport& report, double start) const {
  report.phases = phases_;
  if (settled_after_) report.settled_after = rounded(*settled_after_, 10);
  report.settings = settings_;
  report.trials = trials_;
  for (GovernorReport::Trial& trial : report.trials) {
    for (double* const time : {&trial.begin, &trial.end})
      *time = rounded(*time - start, 100).number_or(0);
  }
}

}  // namespace gwatt::app
