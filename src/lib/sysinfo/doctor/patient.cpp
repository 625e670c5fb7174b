#include "lib/sysinfo/doctor/patient.hpp"
#include <algorithm>
#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::doctor {

Patient::Patient(const sysinfo::Machine& examined, const sysinfo::Environment& its_environment)
    : machine(examined), environment(its_environment) {
  std::ranges::copy_if(machine.every_gpu, back_inserter(nvidia_gpus), is_nvidia);
}

bool Patient::has_nvidia() const {
  const bool is_named = machine.settings.demo || !machine.settings.nvml.empty();
  // WSL shows no PCI device of NVIDIA's.
  return shows("/usr/lib/wsl/lib/libcuda.so.1") || !machine.nvidia.cards.empty() ||
         machine.nvidia.has_module || !nvidia_gpus.empty() ||
         (is_named && machine.snapshot.nvml_failure);
}

bool Patient::is_jetson() const {
  return machine.snapshot.host[HostField::l4t_release].present() ||
         text::contains(machine.snapshot.host[HostField::board].text_or(""), "Jetson") ||
         machine.of_nvidia(GpuField::driver).text_or("") == "nvgpu";
}

bool Patient::is_in_job() const { return os::variable("SLURM_JOB_ID").has_value(); }

bool Patient::has_amd() const {
  return std::ranges::any_of(
      machine.every_gpu, [](const Gpu& gpu) { return gpu[GpuField::vendor].text_or("") == "amd"; });
}

bool Patient::uses_rocm() const {
  using sysinfo::Framework;
  return machine.toolkits.rocm.present() ||
         std::ranges::count(environment.frameworks, Framework::Backend::rocm, &Framework::backend) >
             0;
}

const Gpu* Patient::amd_card() const {
  const auto found = std::ranges::find_if(machine.every_gpu, [](const Gpu& gpu) {
    return gpu[GpuField::vendor].text_or("") == "amd" &&
           gpu[GpuField::mem_scope].text_or("") == "gpu" &&
           gpu[GpuField::mem_total].number() >= 8000.0;
  });
  return found != machine.every_gpu.end() ? &*found : nullptr;
}

// The library that programs load knows best: it may be a newer one for forward compatibility.
std::string Patient::driver_cuda() const {
  if (cuda && cuda_says(sysinfo::CudaStatus::success) && !cuda->version.empty())
    return cuda->version;
  Value version = machine.of_nvidia(GpuField::cuda_version);
  offer(version, machine.toolkits.jetpack_cuda);
  if (version.present() || is_jetson()) return version.text_or("");
  const int driver = sysinfo::major_and_minor(machine.driver_version().text_or("")).first;
  for (const auto& [least, supported] : {std::pair{580, "13"},
                                         {525, "12"},
                                         {450, "11"},
                                         {440, "10.2"},
                                         {418, "10.1"},
                                         {410, "10.0"}}) {
    if (driver >= least) return supported;
  }
  return "";
}

}  // namespace gwatt::doctor
