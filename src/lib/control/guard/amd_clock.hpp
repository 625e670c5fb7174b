// Locks an AMD GPU's clocks through amdgpu's performance levels.
#pragma once

#include "lib/control/guard/setting.hpp"
#include "lib/sources/pci.hpp"

namespace gwatt::control {

/// Returns null if amdgpu cannot hold this clock of this chip at one of its levels.
std::unique_ptr<DeviceSetting> amd_clock(const SystemRoot& root, const PciDevice& pci,
                                         bool is_memory);

}  // namespace gwatt::control
