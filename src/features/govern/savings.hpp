// Adds up the time that the governor's settings have cost, and the energy that they have saved.
#pragma once

#include "features/tune/search.hpp"

namespace gwatt::app {

/// The errors are added up as if they all had the same sign, since the settings share baselines.
struct Savings {
  double lost_time = 0, lost_time_error = 0;
  double joules = 0, joules_error = 0;
  double unmeasured_error = 0;  ///< This part of `lost_time_error` is from unmeasured time.

  void add(const Savings& other);
};

/// The time for which one setting was in force.
struct SettingUse {
  double seconds = 0, joules = 0;
  double work_time = 0;  ///< See MeasuredWork.
  /// In these of the seconds the job did something else than what was measured.
  double unmeasured_seconds = 0;
  double worst_slowdown = 0;  ///< This holds for work whose speed is in proportion to the setting.
};

using SettingUses = std::map<control::SettingValues, SettingUse>;

Savings savings_of(const SettingUses& uses, const Effects& effects, bool is_server);

}  // namespace gwatt::app
