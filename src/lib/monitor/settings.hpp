// Chooses where live readings come from, and finds the installed helper programs.
#pragma once

#include <string>
#include <vector>

namespace gwatt {

struct MonitorSettings {
  std::string sysroot;    ///< An empty path means the real machine.
  std::string nvml;       ///< An empty path means the system's library.
  bool demo = false;      ///< True if the simulator stands in for NVML.
  std::string simulated;  ///< This is the value of GWATT_SIM.

  /// The simulator's GPUs are not this machine's, so the real /sys is not read with it.
  [[nodiscard]] bool sees_sysfs() const { return !demo || !sysroot.empty(); }

  /// Reads GWATT_SYSROOT, GWATT_NVML, GWATT_DEMO and GWATT_SIM.
  static MonitorSettings from_environment();

  /// Returns the NAME=VALUE assignments that a child needs, beyond the current environment, to get
  /// these settings.
  [[nodiscard]] std::vector<std::string> variables_to_change() const;
};

/// Returns the path of gwatt-probe. Throws Error if the installation lacks it.
std::string find_probe();

/// Returns the path of gwatt-guard. Throws Error if the installation lacks it.
std::string find_guard();

/// Returns the path of the simulator's library for a value of GWATT_SIM. Throws Error if the
/// installation lacks it.
std::string find_simulator(const std::string& simulated);

/// Returns where a path such as `lib/gwatt/python` is installed. Throws Error.
std::string find_in_lib(const std::string& path);

}  // namespace gwatt
