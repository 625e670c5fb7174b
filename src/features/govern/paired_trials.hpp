// Estimates each setting's effect from its trials and the baselines on either side of them.
#pragma once

#include "features/govern/measured_work.hpp"
#include "features/tune/search.hpp"

namespace gwatt::app {

/// The noise of one baseline, as a standard deviation of logarithms. It is estimated from the
/// differences between consecutive baselines, and so includes the drift between them.
class BaselineNoise {
 public:
  void add(const MeasuredWork& before, const MeasuredWork& after);

  /// Takes how much longer than the others the job's long steps are. A window has one more or one
  /// fewer of them by chance, and so a short window is noisier than the baselines may show.
  void set_stall(double seconds) { stall_ = seconds; }

  /// These are for a window of so many seconds.
  [[nodiscard]] double of_time(double seconds) const { return with_stall(time_variance_, seconds); }
  [[nodiscard]] double of_energy(double seconds) const {
    return with_stall(energy_variance_, seconds);
  }

  /// Returns the factor from a standard deviation to an error.
  [[nodiscard]] double error_factor() const { return t_factor(std::max<std::size_t>(count_, 4)); }

 private:
  [[nodiscard]] double with_stall(double variance, double seconds) const {
    return std::hypot(std::sqrt(variance), 0.4 * stall_ / seconds);
  }

  double stall_ = 0;
  // The first values are guesses, which count as one difference.
  double time_variance_ = 0.005 * 0.005, energy_variance_ = 0.01 * 0.01;
  std::size_t count_ = 1;
};

/// The trials of one phase of a job. A trial is compared with what the baseline was at its time, by
/// interpolation, so a steady drift cancels.
class PairedTrials {
 public:
  /// A baseline has no setting. REQUIRES: `work.is_known()`, and the first is a baseline.
  void add(const control::SettingValues& setting, const MeasuredWork& work);

  [[nodiscard]] Effects effects(const BaselineNoise& noise) const;

  [[nodiscard]] std::size_t size() const { return trials_.size() + baselines_.size(); }
  [[nodiscard]] const std::vector<MeasuredWork>& baselines() const { return baselines_; }

  void forget_older_half();

 private:
  struct PairedTrial {
    control::SettingValues setting;
    MeasuredWork work;
    std::size_t baseline_before = 0;
  };

  void drop_disturbed(std::vector<const PairedTrial*>& trials, const BaselineNoise& noise) const;
  [[nodiscard]] Effect effect_of(const std::vector<const PairedTrial*>& trials,
                                 const BaselineNoise& noise) const;

  std::vector<MeasuredWork> baselines_;
  std::vector<PairedTrial> trials_;
};

}  // namespace gwatt::app
