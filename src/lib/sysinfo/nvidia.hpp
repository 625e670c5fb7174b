// The parts of NVIDIA's driver, as files show them, and whether CUDA starts.
#pragma once

#include "lib/sources/pci.hpp"
#include "lib/sysinfo/children.hpp"
#include "lib/sysinfo/loader.hpp"

namespace gwatt::sysinfo {

struct NvidiaFiles {
  std::vector<PciDevice> cards;  ///< Without those that are set aside for virtual machines.
  bool has_nvswitch = false;
  bool has_module = false;
  std::string module_version;
  std::optional<FoundLibrary> libcuda;

  static NvidiaFiles read(const SystemRoot& root, const Loader& loader);
};

/// What `cuInit` answers, as cuda.h numbers it.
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
  std::string problem;           ///< Why there is no status.
  std::string first_capability;  ///< Of its device 0; may be empty.
  std::string version;           ///< The newest CUDA that this library supports, such as `12.8`.
};

/// In gwatt-probe, since the library may crash or hang.
CudaStart start_cuda(const FoundLibrary& libcuda, os::Duration timeout);

}  // namespace gwatt::sysinfo
