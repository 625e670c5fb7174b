#pragma once

#include "sysinfo/doctor/doctor.hpp"

namespace gwatt::doctor {

struct Patient {
  const sysinfo::Machine& machine;
  const sysinfo::Environment& environment;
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
  [[nodiscard]] std::vector<Gpu> nvidia_gpus() const;
  /// The newest CUDA that the driver supports; empty if that is not known.
  [[nodiscard]] std::string driver_cuda() const;
};

inline Verdict ok(std::string words) { return {Status::ok, std::move(words)}; }
inline Verdict skip(std::string words) { return {Status::skip, std::move(words)}; }

/// The gravest status, with all that was said at that level or as a warning; `otherwise` for none.
Verdict merged(const std::vector<Verdict>& verdicts, Verdict otherwise);

inline std::string title_of(const Gpu& gpu) { return "GPU " + std::to_string(gpu.index()); }

// driver_checks.cpp
Verdict gpu_hardware(const Patient& patient);
Verdict nvidia_module(const Patient& patient);
Verdict container_gpu(const Patient& patient);
Verdict container_devices(const Patient& patient);
Verdict driver_libraries(const Patient& patient);
Verdict nvidia_uvm(const Patient& patient);
Verdict fabric_manager(const Patient& patient);
Verdict driver_start(const Patient& patient);

// access_checks.cpp
Verdict cuda_visible_devices(const Patient& patient);
Verdict rocm_permissions(const Patient& patient);

// build_checks.cpp
Verdict framework_build(const Patient& patient);
Verdict driver_version(const Patient& patient);
Verdict gpu_architecture(const Patient& patient);
Verdict cuda_libraries(const Patient& patient);
Verdict onnxruntime_conflict(const Patient& patient);

// import_checks.cpp
Verdict python_environment(const Patient& patient);
Verdict framework_import(const Patient& patient);
Verdict framework_devices(const Patient& patient);

/// The command for the environment's pip, or for uv if that has made it.
std::string pip(const Patient& patient, const std::string& arguments);
/// The arguments for pip that name the very build that is installed.
std::string same_build(const sysinfo::Framework& framework);
/// Such as `PyTorch 2.8.0`.
std::string title_of(const sysinfo::Framework& framework);

// health_checks.cpp
Verdict gpu_state(const Snapshot& snapshot);
Verdict ecc_errors(const Snapshot& snapshot);
Verdict pcie_link(const Snapshot& snapshot);
Verdict clock_lock(const Patient& patient);
Verdict shared_memory(const Patient& patient);
Verdict cpu_quota(const Patient& patient);
Verdict sensor_permissions(const Patient& patient);

}  // namespace gwatt::doctor
