// Finds the installed parts of NVIDIA's driver, and tests whether CUDA starts.
#pragma once

#include "lib/sources/pci.hpp"
#include "lib/sysinfo/child_report.hpp"
#include "lib/sysinfo/library_locator.hpp"

namespace gwatt::sysinfo {

struct NvidiaFiles {
  std::vector<PciDevice> cards;  ///< Cards that are set aside for virtual machines are left out.
  bool has_nvswitch = false;
  bool has_module = false;
  std::string module_version;
  std::optional<FoundLibrary> libcuda;

  static NvidiaFiles read(const SystemRoot& root, const LibraryLocator& locator);
};

/// The result of `cuInit`, with the numbers of cuda.h.
enum class CudaStatus : std::uint16_t {
  success = 0,
  stub_library = 34,
  no_device = 100,
  invalid_device = 101,
  system_not_ready = 802,
  driver_mismatch = 803,
  compatibility_not_supported = 804,
  unknown = 999,
};

struct CudaStart {
  std::optional<CudaStatus> status;
  std::string problem;           ///< This says why there is no status.
  std::string first_capability;  ///< This is the compute capability of CUDA's device 0, or empty.
  std::string version;  ///< This is the newest CUDA that the library supports, such as `12.8`.
};

/// Calls `cuInit` in gwatt-probe, since the library may crash or hang.
CudaStart start_cuda(const FoundLibrary& libcuda, os::Duration timeout);

}  // namespace gwatt::sysinfo
