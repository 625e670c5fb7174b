// Reads what a GPU's health is judged by: errors, repairs, links, modes and Xids.
#pragma once

#include "lib/sources/nvml/probe/readers.hpp"

namespace gwatt::nvml {

std::vector<FieldReader> health_readers();

/// Returns the Xids since the last call. The first call registers for them.
Listing<std::uint64_t> read_xids(ProbeDevice& device);

}  // namespace gwatt::nvml
