// Finds the sensor files of a Jetson. It goes by which files exist and never by the release, since
// a container hides the device tree and a new JetPack moves files.
#pragma once

#include <string>
#include <vector>

#include "lib/sources/system_root.hpp"

namespace gwatt::jetson {

/// The files of one channel of a power monitor. A path is empty if the channel lacks that file.
struct RailFiles {
  std::string label;
  std::string millivolts, milliamps, power;
  double power_units_per_watt = 1000;
};

struct ZoneFile {
  std::string name;
  std::string path;
};

struct JetsonBoard {
  std::string devfreq;  ///< This is the GPU's devfreq directory, or empty if there is none yet.
  /// True from Nano to Orin. Thor's GPU is a PCI device of NVIDIA's usual driver.
  bool nvgpu = false;
  Value model, release, compute_capability;
  std::vector<RailFiles> rails;
  /// If a rail is missing because its label was unreadable, this gives the reason.
  std::optional<Reason> unread_label;
  std::vector<ZoneFile> zones;
  std::string fan_pwm, fan_rpm;
  std::vector<std::string> overcurrent_counters;
  std::string cooling_state;
  bool incomplete = false;  ///< True if an expected file was missing or unreadable.

  [[nodiscard]] bool is_jetson() const { return !devfreq.empty() || release.present(); }
};

JetsonBoard find_board(const SystemRoot& root);

}  // namespace gwatt::jetson
