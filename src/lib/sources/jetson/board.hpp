// Finding a Jetson's files. Everything goes by what is there, never by the release: a container
// hides the device tree, and a new JetPack moves things.
#pragma once

#include <string>
#include <vector>

#include "lib/sources/system_root.hpp"

namespace gwatt::jetson {

/// The files of one channel of a power monitor. Those that it lacks are empty.
struct RailFiles {
  std::string label;
  std::string millivolts, milliamps, power;
  double power_units_a_watt = 1000;
};

struct ZoneFile {
  std::string name;
  std::string path;
};

struct Board {
  std::string devfreq;  ///< The GPU's directory; empty if there is none yet.
  bool nvgpu = false;   ///< Nano to Orin. Thor's GPU is a PCI device of NVIDIA's usual driver.
  Value model, release, compute_capability;
  std::vector<RailFiles> rails;
  std::optional<Reason> unread_label;  ///< Why some rail is not among them.
  std::vector<ZoneFile> zones;
  std::string fan_pwm, fan_rpm;
  std::vector<std::string> overcurrent_counters;
  std::string cooling_state;
  bool incomplete = false;  ///< A file that should be there was not, or did not read.

  [[nodiscard]] bool is_jetson() const { return !devfreq.empty() || release.present(); }
};

Board find_board(const SystemRoot& root);

Value read_power_mode_number(const SystemRoot& root);

/// The name of the mode that nvpmodel last set, or its number if it has no name.
Value read_power_mode(const SystemRoot& root);

}  // namespace gwatt::jetson
