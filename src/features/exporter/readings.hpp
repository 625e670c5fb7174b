// A snapshot's fields as samples, under gwatt's names and under dcgm-exporter's.
#pragma once

#include <map>
#include <string>
#include "features/exporter/samples.hpp"
#include "lib/model/snapshot.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::app {

/// The fields of the host, its rails and sensors, the GPUs and their MIG instances.
void add_readings(const Snapshot& snapshot, SampleSet& out);

/// The N of each GPU's /dev/nvidiaN, by PCI address. It need not be the GPU's index.
using DeviceMinors = std::map<std::string, std::string>;

DeviceMinors read_device_minors(const SystemRoot& root);

/// dcgm-exporter's default series, with its units and labels.
void add_dcgm_series(const Snapshot& snapshot, const DeviceMinors& minors, SampleSet& out);

}  // namespace gwatt::app
