// Reads which settings each GPU allows, and which lease holds it, without changing anything.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/control/devices.hpp"
#include "lib/sources/jetson/power_modes.hpp"

namespace gwatt::control {

struct ControlStatus {
  ControlledGpu device;
  std::vector<SettingState> settings;  ///< The states are in the order of `setting_table`.
  std::optional<LeaseJournal> lease;
  /// The clock in MHz, if something other than a lease has made a Jetson's floor and ceiling equal.
  std::optional<double> pinned_clock;
  Listing<jetson::PowerMode> power_modes = {};
  Value power_mode_id = {};  ///< This is the mode that nvpmodel last set.

  [[nodiscard]] bool is_current(const jetson::PowerMode& mode) const {
    return power_mode_id.number() == mode.id;
  }
};

std::vector<ControlStatus> read_control_statuses(const MonitorSettings& settings,
                                                 const std::optional<GpuSelection>& selection);

/// Returns a JSON object with the list `gpus`.
std::string control_statuses_json(const std::vector<ControlStatus>& statuses, bool is_demo);

}  // namespace gwatt::control
