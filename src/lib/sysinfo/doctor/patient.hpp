#pragma once

#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"

namespace gwatt::doctor {

/// All that the checks may look at.
struct Patient {
  Patient(const sysinfo::Machine& examined, const sysinfo::Environment& its_environment);

  const sysinfo::Machine& machine;
  const sysinfo::Environment& environment;
  std::vector<Gpu> nvidia_gpus;
  std::optional<sysinfo::CudaStart> cuda;  ///< Absent if it was not tried.

  /// By any sign, even if no driver works.
  [[nodiscard]] bool has_nvidia() const;
  [[nodiscard]] bool is_jetson() const;
  [[nodiscard]] bool is_in_container() const { return machine.system.container.present(); }
  [[nodiscard]] bool cuda_says(sysinfo::CudaStatus status) const {
    return cuda && cuda->status == status;
  }
  [[nodiscard]] bool is_in_job() const;
  /// A copied tree may have no /dev or /usr, and then says nothing of what is in them.
  [[nodiscard]] bool shows(const std::string& path) const {
    return machine.has_own_gpus() && machine.root.exists(path);
  }
  [[nodiscard]] bool has_amd() const;
  [[nodiscard]] bool uses_rocm() const;
  /// One that is meant for computing, going by its memory, rather than a laptop's.
  [[nodiscard]] const Gpu* amd_card() const;
  /// The newest CUDA that the driver supports; empty if that is not known.
  [[nodiscard]] std::string driver_cuda() const;
};

}  // namespace gwatt::doctor
