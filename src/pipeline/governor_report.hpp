// What `gwatt govern` has tried and saved so far. docs/reference/govern.md describes each member.
#pragma once

#include "lib/control/setting_values.hpp"

namespace gwatt::app {

struct GovernorReport {
  struct Setting {
    control::SettingValues values;
    std::string name;
    double duration = 0, trials = 0;
    /// These are shares of the default's figures.
    Value slowdown, slowdown_error, saving, saving_error;
    bool is_chosen = false;
  };

  /// One measured stretch of time at one setting.
  struct Trial {
    std::string name;
    std::string kind;  ///< The kind is `baseline`, `trial` or `hold`.
    double begin = 0, end = 0;
    Value slowdown, saving;  ///< These are against the baseline before it.
  };

  double time = 0;
  std::vector<int> gpus = {};
  Value counter = {}, energy_scope = {}, max_slowdown = {}, max_latency = {};
  bool is_server = false;
  /// These cover the whole run so far.
  double saved_energy = 0, saved_energy_error = 0, slowdown = 0, slowdown_error = 0;
  double phases = 0;
  Value settled_after = Reason::pending;
  std::vector<Setting> settings = {};  ///< These are of the longest phase.
  std::vector<Trial> trials = {};      ///< Their times count from the start of the run.
  std::vector<std::string> notes = {};
};

}  // namespace gwatt::app
