// Declares every check of `gwatt doctor`, and the helpers that several checks share.
#pragma once

#include "lib/sysinfo/doctor/check_context.hpp"
#include "lib/sysinfo/doctor/verdict.hpp"

namespace gwatt::doctor {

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
CheckVerdict ecc_errors(const Snapshot& snapshot);
CheckVerdict pcie_link(const Snapshot& snapshot);
CheckVerdict clock_lock(const CheckContext& context);
CheckVerdict shared_memory(const CheckContext& context);
CheckVerdict cpu_quota(const CheckContext& context);
CheckVerdict sensor_permissions(const CheckContext& context);

}  // namespace gwatt::doctor
