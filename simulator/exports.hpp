// Declares all that the simulator exports, so that a definition with another signature does not
// compile.
#pragma once

#include "abi.hpp"

namespace gwatt::nvml {

#pragma GCC visibility push(default)
extern "C" {
#define GWATT_EXPORT(name, ...) Status name(__VA_ARGS__);
GWATT_NVML_FUNCTIONS(GWATT_EXPORT)
GWATT_NVML_CONTROL_FUNCTIONS(GWATT_EXPORT)
GWATT_OTHER_NVML_FUNCTIONS(GWATT_EXPORT)
GWATT_SIMULATOR_FUNCTIONS(GWATT_EXPORT)
#undef GWATT_EXPORT
const char* nvmlErrorString(Status status);

// Clients recognise the early 535 drivers by which of these two exist. Neither is implemented.
Status nvmlDeviceGetConfComputeMemSizeInfo(Handle, void*);
Status nvmlDeviceGetRunningProcessDetailList(Handle, void*);

/// Blocks while the GPU does work that takes `seconds` at the default settings.
Status gwattSimWork(unsigned gpu, double seconds);
/// Stores the rate of work at the settings that act now. It is 1 at the default settings.
Status gwattSimSpeed(unsigned gpu, double* speed);

// These functions belong to CUDA's driver library.
int cuInit(unsigned flags);
int cuDeviceGetCount(int* count);
int cuDeviceGetPCIBusId(char* buffer, int size, int device);
}
#pragma GCC visibility pop

}  // namespace gwatt::nvml
