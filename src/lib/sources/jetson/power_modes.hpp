// Reads a Jetson's power modes from the files of nvpmodel.
#pragma once

#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::jetson {

struct PowerMode {
  unsigned id = 0;  ///< This is the number for `nvpmodel -m`.
  std::string name;
  Value cpu_count = {};  ///< This many cores are online.
  /// The caps are in MHz, and `unsupported` where the mode sets none. Of several clusters of CPUs,
  /// the fastest counts.
  Value cpu_clock_cap = {}, gpu_clock_cap = {}, mem_clock_cap = {};
};

/// Returns the modes in the text of nvpmodel.conf, in its order.
std::vector<PowerMode> parse_power_modes(std::string_view conf);

Listing<PowerMode> read_power_modes(const SystemRoot& root);

/// Returns the number of the mode that nvpmodel last set.
Value read_power_mode_number(const SystemRoot& root);

/// Returns the name of the mode that nvpmodel last set, or its number if it has no name.
Value read_power_mode(const SystemRoot& root);

}  // namespace gwatt::jetson
