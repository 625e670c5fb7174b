#pragma once

#include "fleet/exporter/families.hpp"

namespace gwatt::fleet {

/// The fields of the host, its rails and sensors, the GPUs and their MIG instances.
void add_readings(const Snapshot& snapshot, Families& out);

}  // namespace gwatt::fleet
