#pragma once

#include <string>
#include <vector>

namespace gwatt {

/// Where live readings come from.
struct Settings {
  std::string sysroot;    ///< Empty for the real machine.
  std::string nvml;       ///< Empty for the system's library.
  bool demo = false;      ///< Use the simulator as NVML.
  std::string simulated;  ///< The value of GWATT_SIM.

  /// The simulator's GPUs are not this machine's, so with it the real /sys is left out.
  [[nodiscard]] bool sees_sysfs() const { return !demo || !sysroot.empty(); }

  /// From GWATT_SYSROOT, GWATT_NVML, GWATT_DEMO and GWATT_SIM.
  static Settings from_environment();

  /// The NAME=VALUEs that give a child these settings, where the environment does not.
  [[nodiscard]] std::vector<std::string> variables_to_change() const;
};

/// The path of gwatt-probe. Throws Error if the installation lacks it.
std::string find_probe();

/// The path of gwatt-guard. Throws Error likewise.
std::string find_guard();

/// The path of the simulator's library for a value of GWATT_SIM. Throws Error likewise.
std::string find_simulator(const std::string& simulated);

}  // namespace gwatt
