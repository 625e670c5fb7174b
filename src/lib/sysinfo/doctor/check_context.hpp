// The facts about a machine and its Python environment that the doctor's checks work from.
#pragma once

#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"

namespace gwatt::doctor {

struct CheckContext {
  CheckContext(const sysinfo::MachineInfo& machine_info,
               const sysinfo::PythonEnvironment& python_environment);

  const sysinfo::MachineInfo& machine;
  const sysinfo::PythonEnvironment& environment;
  std::vector<Gpu> nvidia_gpus;
  std::optional<sysinfo::CudaStart> cuda;  ///< This is absent if CUDA was not tried.

  /// Returns whether there is any sign of an NVIDIA GPU, even if no driver works.
  [[nodiscard]] bool has_nvidia() const;
  [[nodiscard]] bool is_jetson() const;
  [[nodiscard]] bool is_in_container() const { return machine.system.container.present(); }
  [[nodiscard]] bool cuda_status_is(sysinfo::CudaStatus status) const {
    return cuda && cuda->status == status;
  }
  [[nodiscard]] bool is_in_job() const;
  /// Returns whether the path exists on the GPUs' machine. A copied tree may lack /dev or /usr, and
  /// then says nothing about their contents.
  [[nodiscard]] bool has_path(const std::string& path) const {
    return machine.has_own_gpus() && machine.root.exists(path);
  }
  [[nodiscard]] bool has_amd() const;
  [[nodiscard]] bool uses_rocm() const;
  /// Returns an AMD GPU with enough memory to be meant for computing, unlike a laptop's, or null.
  [[nodiscard]] const Gpu* amd_card() const;
  /// Returns the newest CUDA version that the driver supports, or an empty string if it is unknown.
  [[nodiscard]] std::string driver_cuda() const;
};

}  // namespace gwatt::doctor
