// The NVML functions that the simulator has beyond those that gwatt calls, and the declarations of
// all that it exports. A definition with another signature does not compile.
#pragma once

#include "sources/nvml/abi.hpp"

namespace gwatt::nvml {

struct Bar1Memory {
  std::uint64_t total, free, used;
};

// clang-format off
#define GWATT_OTHER_NVML_FUNCTIONS(X) \
  X(nvmlInitWithFlags, unsigned) \
  X(nvmlShutdown) \
  X(nvmlSystemGetNVMLVersion, char*, unsigned) \
  X(nvmlSystemGetCudaDriverVersion_v2, int*) \
  X(nvmlSystemGetProcessName, unsigned, char*, unsigned) \
  X(nvmlDeviceGetHandleByPciBusId_v2, const char*, Handle*) \
  X(nvmlDeviceGetIndex, Handle, unsigned*) \
  X(nvmlDeviceGetMinorNumber, Handle, unsigned*) \
  X(nvmlDeviceGetSerial, Handle, char*, unsigned) \
  X(nvmlDeviceGetBAR1MemoryInfo, Handle, Bar1Memory*) \
  X(nvmlDeviceGetComputeMode, Handle, unsigned*) \
  X(nvmlDeviceGetDisplayActive, Handle, unsigned*) \
  X(nvmlDeviceGetDisplayMode, Handle, unsigned*) \
  X(nvmlDeviceGetDriverModel, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceGetDriverModel_v2, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceIsMigDeviceHandle, Handle, unsigned*) \
  X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, Handle, Handle*) \
  X(nvmlDeviceGetPersistenceMode, Handle, unsigned*) \
  X(nvmlDeviceSetPersistenceMode, Handle, unsigned) \
  X(nvmlDeviceGetPowerManagementDefaultLimit, Handle, unsigned*) \
  X(nvmlDeviceGetPowerManagementLimitConstraints, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceSetPowerManagementLimit, Handle, unsigned) \
  X(nvmlDeviceGetSupportedMemoryClocks, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceGetSupportedGraphicsClocks, Handle, unsigned, unsigned*, unsigned*) \
  X(nvmlDeviceSetGpuLockedClocks, Handle, unsigned, unsigned) \
  X(nvmlDeviceResetGpuLockedClocks, Handle)
// clang-format on

#pragma GCC visibility push(default)
extern "C" {
#define GWATT_EXPORT(name, ...) Status name(__VA_ARGS__);
GWATT_NVML_FUNCTIONS(GWATT_EXPORT)
GWATT_OTHER_NVML_FUNCTIONS(GWATT_EXPORT)
GWATT_SIMULATOR_FUNCTIONS(GWATT_EXPORT)
#undef GWATT_EXPORT
const char* nvmlErrorString(Status status);

// Clients tell the early 535 drivers by which of these two exist. Neither is implemented.
Status nvmlDeviceGetConfComputeMemSizeInfo(Handle, void*);
Status nvmlDeviceGetRunningProcessDetailList(Handle, void*);
}
#pragma GCC visibility pop

}  // namespace gwatt::nvml
