#include "lib/sysinfo/doctor/check_context.hpp"
#include <algorithm>
#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::doctor {

CheckContext::CheckContext(const sysinfo::MachineInfo& machine_info,
                           const sysinfo::PythonEnvironment& python_environment)
    : machine(machine_info), environment(python_environment) {
  std::ranges::copy_if(machine.every_gpu, back_inserter(nvidia_gpus), is_nvidia);
}

bool CheckContext::has_nvidia() const {
  const bool is_named = machine.settings.demo || !machine.settings.nvml.empty();
  // WSL shows no PCI device of NVIDIA's.
  return has_path("/usr/lib/wsl/lib/libcuda.so.1") || !machine.nvidia.cards.empty() ||
         machine.nvidia.has_module || !nvidia_gpus.empty() ||
         (is_named && machine.snapshot.nvml_failure);
}

bool CheckContext::is_jetson() const {
  return machine.snapshot.host[HostField::l4t_release].present() ||
         text::contains(machine.snapshot.host[HostField::board].text_or(""), "Jetson") ||
         machine.of_nvidia(GpuField::driver).text_or("") == "nvgpu";
}

bool CheckContext::is_in_job() const { return os::get_env("SLURM_JOB_ID").has_value(); }

bool CheckContext::has_amd() const {
  return std::ranges::any_of(
      machine.every_gpu, [](const Gpu& gpu) { return gpu[GpuField::vendor].text_or("") == "amd"; });
}

bool CheckContext::uses_rocm() const {
  using sysinfo::Framework;
  return machine.toolkits.rocm.present() ||
         contains(environment.frameworks, sysinfo::FrameworkBackend::rocm, &Framework::backend);
}

const Gpu* CheckContext::amd_card() const {
  const auto found = std::ranges::find_if(machine.every_gpu, [](const Gpu& gpu) {
    return gpu[GpuField::vendor].text_or("") == "amd" &&
           gpu[GpuField::mem_scope].text_or("") == "gpu" &&
           gpu[GpuField::mem_total].number() >= 8000.0;
  });
  return found != machine.every_gpu.end() ? &*found : nullptr;
}

// The version of the library that programs load is preferred, since it may be a newer one for
// forward compatibility.
std::string CheckContext::driver_cuda() const {
  if (cuda && cuda_status_is(sysinfo::CudaStatus::success) && !cuda->version.empty())
    return cuda->version;
  Value version = machine.of_nvidia(GpuField::cuda_version);
  fill_if_absent(version, machine.toolkits.jetpack_cuda);
  if (version.present() || is_jetson()) return version.text_or("");
  const int driver = sysinfo::major_and_minor(machine.driver_version().text_or("")).first;
  for (const auto& [min, supported] : {std::pair{580, "13"},
                                       {525, "12"},
                                       {450, "11"},
                                       {440, "10.2"},
                                       {418, "10.1"},
                                       {410, "10.0"}}) {
    if (driver >= min) return supported;
  }
  return "";
}

}  // namespace gwatt::doctor
