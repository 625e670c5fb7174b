// Decides which setting to measure or hold next, and keeps the lost time within the bound.
// docs/internals/governor.md explains the method.
#pragma once

#include <set>

#include "features/govern/paired_trials.hpp"
#include "features/govern/savings.hpp"
#include "features/govern/trial_log.hpp"

namespace gwatt::app {

class Optimizer {
 public:
  /// The time between two readings.
  struct Interval {
    double seconds = 0, joules = 0;
    double weight = 1;  ///< This is a server's requests, and 1 for any other job.
  };

  void set_axes(std::vector<SearchAxis> axes) { axes_ = std::move(axes); }
  void set_server(bool is_server);
  void set_bound(double max_slowdown) { bound_ = max_slowdown; }

  /// Takes the clock that the GPU reaches by default. The search starts there, since a lock above
  /// it would change nothing.
  void note_default_clock(double megahertz);

  /// See BaselineNoise::set_stall.
  void set_stall(double seconds);

  /// Returns the setting under which the next work is to be measured.
  [[nodiscard]] const control::SettingValues& setting() const { return step_.setting; }
  [[nodiscard]] bool is_holding() const { return step_.kind == TrialKind::hold; }

  /// Takes all of the run's time, with the setting that was in force.
  void pass(const Interval& interval, const control::SettingValues& in_force);

  /// Takes work that was done wholly under `setting()`.
  void add(const MeasuredWork& work);

  /// Takes seconds of that time in which the job did something else than what is measured.
  void note_unmeasured(double seconds, const control::SettingValues& in_force);

  /// Takes a pause that began this long ago, while `in_force` was.
  void note_pause(double seconds, const control::SettingValues& in_force);

  /// Takes some of a server's work, and charges what it was slower than the setting usually is, as
  /// at the start of a burst.
  void note_slow_work(double work_time, double slowdown, const control::SettingValues& in_force);

  /// Takes what was lost or saved by other means.
  void add_savings(const Savings& savings) { closed_.add(savings); }

  /// Forgets what was measured, because the job has changed.
  void begin_phase();

  /// Ends the current trial, so that its work counts. Call it on a copy to look ahead.
  void finish();

  /// These cover the whole run.
  [[nodiscard]] Savings savings() const;
  [[nodiscard]] double work_time() const { return work_time_; }
  [[nodiscard]] const TrialLog& log() const { return log_; }

 private:
  struct Step {
    TrialKind kind = TrialKind::baseline;
    control::SettingValues setting = {};
    std::size_t windows_left = 1;
    double worst_slowdown = 0, spare_time = 0;  ///< These are a trial's.
    double seconds_without_work = 0;
    MeasuredWork done = {}, window = {};
    /// The last window was unlike what is known. A second such means that the job has changed.
    bool follows_outlier = false;
    std::size_t pauses = 0;
  };

  [[nodiscard]] std::vector<SearchAxis> reached_axes() const;
  [[nodiscard]] double worst_slowdown(const control::SettingValues& setting) const;
  SettingUse& use_of(const control::SettingValues& setting);
  bool has_overdrawn(const Interval& interval, const control::SettingValues& in_force);
  void end_window();
  void end_step();
  void note_change();
  [[nodiscard]] bool is_outlier(const MeasuredWork& window) const;
  [[nodiscard]] bool is_far_too_slow(const MeasuredWork& window) const;
  void record_step();
  void update_effects();
  [[nodiscard]] Step plan(const Step& last);
  [[nodiscard]] std::optional<Candidate> next_trial() const;
  [[nodiscard]] std::optional<Candidate> next_repeat() const;
  [[nodiscard]] std::optional<Candidate> next_check() const;
  [[nodiscard]] const Effects::value_type* best() const;
  [[nodiscard]] bool may_hold(const control::SettingValues& setting) const;
  [[nodiscard]] double spare_time() const;

  std::vector<SearchAxis> axes_;
  double bound_ = 0, min_window_ = 0;
  bool is_server_ = false;
  Step step_;
  BaselineNoise noise_;
  /// A window that differs by this logarithm from what is known is an outlier.
  double change_threshold_ = 0;

  struct Phase {
    PairedTrials trials;
    Effects effects;
    Effects planned;  ///< These also allow for the pauses.
    SettingUses uses;
    std::set<control::SettingValues> stalling;  ///< Nothing could be measured under these settings.
    double default_clock = 0, seconds_in_pauses = 0;
    std::size_t trials_made = 0, trials_since_baseline = 0, trials_since_hold = 0, holds = 0;
  } phase_;

  Savings closed_;  ///< These are from uses that are no longer in `phase_`.
  double work_time_ = 0, allowed_time_ = 0, weight_ = 1;
  TrialLog log_;
};

}  // namespace gwatt::app
