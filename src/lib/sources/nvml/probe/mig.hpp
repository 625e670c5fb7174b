#pragma once

#include <vector>

#include "lib/sources/nvml/probe/device.hpp"

namespace gwatt::nvml {

struct MigHandle {
  unsigned index;
  Handle handle;
};

/// Asked anew each time, because a reconfiguration reuses handles. None if MIG is off.
Listing<MigHandle> list_mig_handles(Device& device);

/// With `sm_activity`, calls must be more than 100 ms apart.
Listing<MigInstance> read_mig(Device& device, const FieldSet<MigField>& wanted);

}  // namespace gwatt::nvml
