// The governor's controller: a pure function from a job's readings to the setting that it wants.
// It reads no clock and touches no device, so it runs in simulated time too.
#pragma once

#include "features/govern/optimizer.hpp"
#include "features/govern/server_meter.hpp"
#include "features/govern/step_meter.hpp"

namespace gwatt::app {

/// At least one of the two bounds must be given. `max_latency` is for a server only.
struct GovernorBounds {
  std::optional<double> max_slowdown = 0.05;  ///< This is a share of 1.
  std::optional<double> max_latency = {};     ///< This is in seconds for a token.
  bool lowers_idle = false;
};

class Controller {
 public:
  explicit Controller(const GovernorBounds& bounds) : bounds_(bounds) {}

  /// Until it has these, the controller only measures the default.
  void set_axes(std::vector<SearchAxis> axes);

  /// REQUIRES: the first reading is from the run's start, and the times never go back.
  void add(const JobReading& reading);

  [[nodiscard]] const control::SettingValues& wanted() const { return wanted_; }

  /// Takes the moment from which the GPUs have had a setting.
  void note_in_force(const control::SettingValues& setting, double time);

  /// Returns whether the job has ever shown work that could be measured.
  [[nodiscard]] bool has_measured() const { return has_measured_; }

  /// Fills in the figures of the run so far.
  void fill(GovernorReport& report) const;

 private:
  [[nodiscard]] double settled_at() const;
  void begin_anew();
  void pass_unseen(double seconds, const control::SettingValues& had);
  void take_work(const MeasuredWork& work);
  void follow_steps(const JobReading& reading, double seconds, const control::SettingValues& had);
  void follow_server(const JobReading& reading, double seconds, const control::SettingValues& had);
  [[nodiscard]] double server_bound() const;
  [[nodiscard]] bool server_needs_default();
  void account_for_idle(const Optimizer::Interval& interval, const control::SettingValues& had);

  GovernorBounds bounds_;
  Optimizer optimizer_;
  StepMeter steps_;
  ServerMeter server_;
  control::SettingValues wanted_, in_force_, earlier_, idle_setting_;
  double in_force_since_ = -HUGE_VAL;
  std::optional<double> start_, too_slow_since_;
  double now_ = 0, late_at_ = -HUGE_VAL;
  double idle_seconds_ = 0, idle_joules_ = 0;  ///< These are of an idle server at the default.
  double queue_seconds_ = 0, calm_seconds_ = 0;
  bool is_server_ = false, has_measured_ = false, was_blocked_ = false, is_lowered_ = false;
};

}  // namespace gwatt::app
