// What the readers of allocations give, before it is matched with a snapshot's GPUs.
#pragma once

#include <map>

#include "lib/model/snapshot.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::app {

struct DeviceAllocation {
  /// This is a GPU's or a MIG instance's UUID, a PCI address, or a GPU's index.
  std::string device;
  Allocation allocation;
};

/// Puts each allocation on its GPU. One that a GPU has already, for the same job or pod, is left
/// out.
void assign_allocations(const Listing<DeviceAllocation>& listing, std::vector<Gpu>& gpus);

/// Maps each NVIDIA GPU's PCI address to the N of its /dev/nvidiaN, which need not be its index.
using DeviceMinors = std::map<std::string, std::string>;

DeviceMinors read_device_minors(const SystemRoot& root);

/// Returns the `device` for a file such as /dev/nvidia2 or /dev/dri/renderD128, or an empty text.
std::string device_of_file(const SystemRoot& root, const std::string& path);

}  // namespace gwatt::app
