#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <string>

#include "os/file.hpp"
#include "os/helper_process.hpp"

namespace gwatt::nvml {

/// Starts CUDA's driver, which makes no context, and reports as sysinfo/children.hpp says.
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

}  // namespace gwatt::nvml
