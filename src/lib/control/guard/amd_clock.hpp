#pragma once

#include "lib/control/guard/setting.hpp"
#include "lib/sources/pci.hpp"

namespace gwatt::control {

/// Null if amdgpu cannot hold that clock of this chip at one of its levels.
std::unique_ptr<Setting> amd_clock(const SystemRoot& root, const PciDevice& pci, bool is_memory);

}  // namespace gwatt::control
