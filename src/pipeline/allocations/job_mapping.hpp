// Reads dcgm-exporter's job-mapping directory, which a scheduler's prolog and epilog keep.
#pragma once

#include "pipeline/allocations/device_allocation.hpp"

namespace gwatt::app {

inline constexpr const char* job_mapping_variable = "DCGM_HPC_JOB_MAPPING_DIR";

/// A file is named for a GPU's index, such as `2`, or `2.1` for its GPU instance 1. It has one job
/// on each line.
Listing<DeviceAllocation> read_job_mapping(const std::string& directory);

}  // namespace gwatt::app
