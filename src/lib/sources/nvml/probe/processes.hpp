#pragma once

#include "lib/sources/nvml/probe/device.hpp"

namespace gwatt::nvml {

/// The compute, graphics and MPS lists as one, ordered by PID. A process appears once, or once for
/// each MIG instance that it uses.
Listing<Process> read_processes(Device& device, const FieldSet<ProcessField>& wanted);

}  // namespace gwatt::nvml
