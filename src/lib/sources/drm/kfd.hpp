// Reads processes from KFD, which is AMD's compute driver. ROCm programs bypass the DRM scheduler,
// and appear here instead.
#pragma once

#include <map>
#include <string>

#include "lib/sources/system_root.hpp"

namespace gwatt::drm {

/// Returns the PCI address for each of KFD's GPU ids. The partitions of one MI300 share an address.
std::map<std::string, std::string> read_kfd_addresses(const SystemRoot& root);

/// Returns the bytes of GPU memory by PCI address and PID. The PIDs are the host's.
std::map<std::pair<std::string, unsigned>, double> read_kfd_memory(
    const SystemRoot& root, const std::map<std::string, std::string>& addresses);

}  // namespace gwatt::drm
