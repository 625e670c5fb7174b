// Runs the controller beside a job, and has a lease carry out what it wants.
#pragma once

#include "features/govern/controller.hpp"
#include "features/govern/governed_gpus.hpp"
#include "features/govern/job_reader.hpp"

namespace gwatt::app {

struct GovernorOptions {
  GovernorBounds bounds;
  std::optional<std::string> counter;
  bool overrides = false;
};

/// Whatever fails, the governor lets go of the GPUs and says why. It throws nothing. It is for one
/// thread at a time, and its functions may block for as long as the driver does.
class Governor {
 public:
  /// `now` returns the time on the ticks' clock.
  Governor(const MonitorSettings& settings, bool gpus_are_named, const GovernorOptions& options,
           std::function<double()> now);

  /// Takes the ticks that have come since the last call. Without any, it returns to the default.
  void take(const std::vector<Tick>& ticks);

  /// Restores the settings. Returns false if that failed.
  bool finish();

  [[nodiscard]] GovernorReport report() const;

 private:
  void read(const Tick& tick);
  void act();
  void take_gpus();
  void apply(const control::SettingValues& setting);
  void let_go();
  void refuse(const Error& error);
  void note(const std::string& sentence);
  [[nodiscard]] std::string why_nothing_is_measured() const;

  MonitorSettings settings_;
  GovernorOptions options_;
  std::function<double()> now_;
  JobReader reader_;
  Controller controller_;
  std::unique_ptr<GovernedGpus> gpus_;
  std::vector<int> leased_;
  control::SettingValues in_force_;
  std::vector<std::string> notes_;
  std::optional<double> restore_due_;  ///< This is set while the settings fail to go back.
  double started_at_, refused_until_ = 0;
  bool begins_anew_ = false, has_governed_ = false, has_explained_ = false;
};

}  // namespace gwatt::app
