#pragma once

#include <map>
#include <string>

#include "fleet/exporter/families.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::fleet {

/// The N of each GPU's /dev/nvidiaN, by PCI address. It need not be the GPU's index.
using DeviceMinors = std::map<std::string, std::string>;

DeviceMinors read_device_minors(const SystemRoot& root);

/// dcgm-exporter's default series, with its units and labels.
void add_dcgm_series(const Snapshot& snapshot, const DeviceMinors& minors, Families& out);

}  // namespace gwatt::fleet
