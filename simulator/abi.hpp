// Declares the NVML functions that the simulator has beyond those that gwatt calls.
#pragma once

#include "lib/sources/nvml/abi.hpp"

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
  X(nvmlDeviceGetTemperatureThreshold, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetDisplayActive, Handle, unsigned*) \
  X(nvmlDeviceGetDisplayMode, Handle, unsigned*) \
  X(nvmlDeviceGetDriverModel, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceGetDriverModel_v2, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceIsMigDeviceHandle, Handle, unsigned*) \
  X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, Handle, Handle*) \
  X(nvmlDeviceSetPersistenceMode, Handle, unsigned) \
  X(nvmlDeviceGetPowerManagementDefaultLimit, Handle, unsigned*)
// clang-format on

}  // namespace gwatt::nvml
