// Declares every check of `gwatt doctor`, the facts that the checks work from, and the helpers that
// several of them share.
#pragma once

#include "lib/os/environment.hpp"
#include "lib/sysinfo/doctor/doctor.hpp"

namespace gwatt::doctor {

/// The facts about a machine and its Python environment.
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

inline CheckVerdict ok(std::string words) { return {CheckStatus::ok, std::move(words)}; }
inline CheckVerdict skip(std::string words) { return {CheckStatus::skip, std::move(words)}; }

/// Returns the most severe status, with the texts of all verdicts that have that status or are
/// warnings. Returns `otherwise` if there are no verdicts.
CheckVerdict merge_verdicts(const std::vector<CheckVerdict>& verdicts, CheckVerdict otherwise);

inline std::string title_of(const Gpu& gpu) { return "GPU " + std::to_string(gpu.index()); }

// These are defined in driver_checks.cpp.
CheckVerdict gpu_hardware(const CheckContext& context);
CheckVerdict nvidia_module(const CheckContext& context);
CheckVerdict container_gpu(const CheckContext& context);
CheckVerdict container_devices(const CheckContext& context);
CheckVerdict driver_libraries(const CheckContext& context);
CheckVerdict nvidia_uvm(const CheckContext& context);
CheckVerdict fabric_manager(const CheckContext& context);
CheckVerdict driver_start(const CheckContext& context);

// These are defined in access_checks.cpp.
CheckVerdict cuda_visible_devices(const CheckContext& context);
CheckVerdict rocm_permissions(const CheckContext& context);

// These are defined in build_checks.cpp.
CheckVerdict framework_build(const CheckContext& context);
CheckVerdict driver_version(const CheckContext& context);
CheckVerdict gpu_architecture(const CheckContext& context);
CheckVerdict cuda_libraries(const CheckContext& context);
CheckVerdict onnxruntime_conflict(const CheckContext& context);

// These are defined in import_checks.cpp.
CheckVerdict python_environment(const CheckContext& context);
CheckVerdict framework_import(const CheckContext& context);
CheckVerdict framework_devices(const CheckContext& context);

/// Returns a command for the environment's pip, or for uv if that created the environment.
std::string pip(const CheckContext& context, const std::string& arguments);
/// Returns the arguments for pip that name exactly the installed build.
std::string same_build(const sysinfo::Framework& framework);
/// Returns a title such as `PyTorch 2.8.0`.
std::string title_of(const sysinfo::Framework& framework);

// These are defined in health_checks.cpp.
CheckVerdict gpu_state(const Snapshot& snapshot);
CheckVerdict gpu_health(const CheckContext& context);
CheckVerdict ecc_errors(const Snapshot& snapshot);
CheckVerdict pcie_link(const Snapshot& snapshot);
CheckVerdict clock_lock(const CheckContext& context);
CheckVerdict shared_memory(const CheckContext& context);
CheckVerdict cpu_quota(const CheckContext& context);
CheckVerdict sensor_permissions(const CheckContext& context);

}  // namespace gwatt::doctor
