// Lists the processes of an NVIDIA GPU, with their memory and utilisation.
#pragma once

#include "lib/sources/nvml/probe/device.hpp"

namespace gwatt::nvml {

/// Merges the compute, graphics and MPS lists, ordered by PID. A process appears once, or once for
/// each MIG instance that it uses.
Listing<Process> read_processes(ProbeDevice& device, const FieldSet<ProcessField>& wanted);

}  // namespace gwatt::nvml
