// Keeps what the governor has tried, for the summary and the page.
#pragma once

#include "features/govern/measured_work.hpp"
#include "features/tune/search.hpp"
#include "pipeline/governor_report.hpp"

namespace gwatt::app {

enum class TrialKind : std::uint8_t { baseline, trial, hold };

class TrialLog {
 public:
  /// The log has the first half of this many trials, and the newest.
  static constexpr std::size_t max_trials = 200;

  void pass(double seconds, const control::SettingValues& in_force);
  void add(TrialKind kind, const control::SettingValues& setting, const MeasuredWork& work,
           const MeasuredWork& baseline);

  /// Takes the end of a search.
  void note_settled();

  /// Takes the current phase's result. The longest phase's is kept.
  void note_effects(const Effects& effects, const control::SettingValues& chosen);
  void begin_phase();

  /// `start` is the time of the run's start.
  void fill(GovernorReport& report, double start) const;

 private:
  std::vector<GovernorReport::Trial> trials_;
  std::vector<GovernorReport::Setting> settings_;
  std::map<control::SettingValues, double> phase_seconds_;
  double seconds_ = 0, phase_begin_ = 0, longest_phase_ = 0, phases_ = 0;
  bool has_tried_in_phase_ = false;
  std::optional<double> settled_after_;
};

}  // namespace gwatt::app
