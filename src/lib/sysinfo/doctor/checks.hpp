#pragma once

#include "lib/sysinfo/doctor/patient.hpp"
#include "lib/sysinfo/doctor/verdict.hpp"

namespace gwatt::doctor {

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
