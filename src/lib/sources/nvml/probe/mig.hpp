// Reads the MIG instances of a GPU.
#pragma once

#include "lib/sources/nvml/probe/device.hpp"

namespace gwatt::nvml {

struct MigHandle {
  unsigned index;
  Handle handle;
};

/// Lists the instances, of which there are none if MIG is off. The result must not be cached, since
/// a reconfiguration reuses handles.
Listing<MigHandle> list_mig_handles(ProbeDevice& device);

/// REQUIRES: if `sm_activity` is wanted, calls are more than 100 ms apart.
Listing<MigInstance> read_mig(ProbeDevice& device, const FieldSet<MigField>& wanted);

}  // namespace gwatt::nvml
