// The probe's modes that call CUDA's driver library rather than NVML.
#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <string>

#include "lib/os/file.hpp"
#include "lib/os/helper_process.hpp"

namespace gwatt::nvml {

/// Initialises CUDA without creating a context, and reports the result in the format of
/// sysinfo/child_report.hpp.
[[noreturn]] inline void report_cuda_start(const char* libcuda) {
  const auto report = [](const std::string& key, const std::string& value) {
    os::write_all(os::HelperProcess::child_socket, key + '\0' + value + '\0');
  };
  void* const library = dlopen(libcuda, RTLD_NOW);
  const auto start =
      reinterpret_cast<int (*)(unsigned)>(library != nullptr ? dlsym(library, "cuInit") : nullptr);
  if (start == nullptr) {
    report("problem", dlerror());
  } else {
    const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDriverGetVersion"));
    if (int version = 0; get_version != nullptr && get_version(&version) == 0)
      report("version", std::to_string(version));
    report("status", std::to_string(start(0)));
    const auto get =
        reinterpret_cast<int (*)(int*, int, int)>(dlsym(library, "cuDeviceGetAttribute"));
    constexpr int capability_major = 75, capability_minor = 76;
    int major = 0, minor = 0;
    if (get != nullptr && get(&major, capability_major, 0) == 0 &&
        get(&minor, capability_minor, 0) == 0) {
      report("capability", std::to_string(major) + "." + std::to_string(minor));
    }
  }
  report("done", "");
  _exit(0);
}

/// Sends one packet with the PCI addresses of CUDA's devices, in CUDA's order and separated by
/// spaces.
[[noreturn]] inline void report_cuda_order(const char* libcuda) {
  void* const library = dlopen(libcuda, RTLD_NOW);
  if (library == nullptr) _exit(1);
  const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(library, "cuInit"));
  const auto get_count = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDeviceGetCount"));
  const auto get_address =
      reinterpret_cast<int (*)(char*, int, int)>(dlsym(library, "cuDeviceGetPCIBusId"));
  int count = 0;
  if (start == nullptr || get_count == nullptr || get_address == nullptr || start(0) != 0 ||
      get_count(&count) != 0) {
    _exit(1);
  }
  std::string addresses;
  for (int device = 0; device < count; ++device) {
    std::array<char, 32> address{};
    if (get_address(address.data(), address.size() - 1, device) != 0) _exit(1);
    addresses.append(address.data()).append(" ");
  }
  os::write_all(os::HelperProcess::child_socket, addresses);
  _exit(0);
}

}  // namespace gwatt::nvml
