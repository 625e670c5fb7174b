// Turns a snapshot's fields into samples, under gwatt's names and under dcgm-exporter's, and
// samples the exporter's own use of resources.
#pragma once

#include "features/exporter/samples.hpp"
#include "lib/model/snapshot.hpp"
#include "pipeline/allocations/device_allocation.hpp"

namespace gwatt::app {

/// Adds the fields of the host, its rails and sensors, the GPUs and their MIG instances.
void add_readings(const Snapshot& snapshot, SampleSet& out);

/// Adds dcgm-exporter's default series, with its units and labels.
void add_dcgm_series(const Snapshot& snapshot, const DeviceMinors& minors, SampleSet& out);

/// Returns the CPU time and memory of the exporter and its probe. REQUIRES: the calling thread is
/// the one that started the probe.
SampleSet read_resource_usage();

}  // namespace gwatt::app
