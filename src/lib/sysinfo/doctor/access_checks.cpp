// Whether this user, in this environment, is let at the GPUs.

#include <unistd.h>

#include <algorithm>
#include <span>

#include "lib/os/environment.hpp"
#include "lib/sysinfo/doctor/checks.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::doctor {
namespace {

// How many of its entries CUDA accepts: it ignores an invalid one, and all after it.
std::size_t valid_entries(const Patient& patient, const std::vector<std::string_view>& entries,
                          std::size_t count) {
  const std::vector<Gpu>& gpus = patient.nvidia_gpus;
  const auto is_valid = [&](std::string_view entry) {
    entry = text::trim(entry);
    if (const auto index = text::parse_integer<std::size_t>(entry)) return *index < count;
    const bool has_uuids =
        std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu[GpuField::uuid].present(); });
    return (entry.starts_with("GPU-") || entry.starts_with("MIG-")) &&
           (!has_uuids || !Selection("visible", std::string(entry)).resolve(gpus).empty());
  };
  return static_cast<std::size_t>(std::ranges::find_if_not(entries, is_valid) - entries.begin());
}

std::string state_of(const std::string& name, const std::string& value) {
  return name + " is " + (value.empty() ? "set, and empty" : text::shell_word(value));
}

// ROCm obeys CUDA's variable as well as its own.
Verdict visible_to_rocm() {
  for (const std::string name :
       {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    const auto value = os::variable(name.c_str());
    if (!value || !(value->empty() || value->starts_with('-'))) continue;
    return {Status::fail, "The environment hides every GPU from ROCm.",
            state_of(name, *value) + ".", "unset " + name};
  }
  return ok("No variable hides every GPU from ROCm.");
}

Verdict judge_list(const Patient& patient, const std::string& value, std::size_t count) {
  std::vector<std::string_view> entries = text::split(value, ',');
  if (entries.size() > 1 && entries.back().empty()) entries.pop_back();
  const std::size_t valid = valid_entries(patient, entries, count);
  const std::string state = state_of("CUDA_VISIBLE_DEVICES", value);
  const std::string fix =
      "unset CUDA_VISIBLE_DEVICES" +
      std::string(patient.is_in_job() ? "\n# Slurm sets it for the job, so do not override it"
                                      : "");
  if (count == 0 && valid == 0 && !value.empty() && !value.starts_with('-'))
    return skip("No GPU is listed to compare it with.");
  std::string evidence = state + ".";
  if (count > 0)
    evidence =
        state + (count > 1 ? ", and the GPUs here are 0 to " + std::to_string(count - 1) + "."
                           : ", and the only GPU here is 0.");
  const auto accepted = std::span(entries).first(valid);
  const bool repeats = std::set(accepted.begin(), accepted.end()).size() < valid;
  if ((repeats || valid == 0) && patient.cuda_says(sysinfo::CudaStatus::success))
    return ok(state + ", which CUDA accepts.");
  if (repeats)
    return {Status::fail, "CUDA refuses a list that names a GPU twice.", state + ".", fix};
  if (valid == 0)
    return {Status::fail, "The environment hides every GPU from CUDA.", evidence, fix};
  if (valid == entries.size()) return ok(state + ".");
  return {Status::warn,
          "CUDA ignores the entry " + text::shell_word(entries[valid]) +
              ", which names no GPU, and all after it.",
          evidence, fix};
}

}  // namespace

Verdict cuda_visible_devices(const Patient& patient) {
  if (!patient.has_nvidia())
    return patient.has_amd() && patient.uses_rocm() ? visible_to_rocm() : skip("No NVIDIA GPU.");
  const std::size_t listed = patient.nvidia_gpus.size();
  if (patient.is_in_job() && listed == 0 && patient.cuda_says(sysinfo::CudaStatus::no_device)) {
    return {Status::fail, "This Slurm job was given no GPU.",
            "The node has one, and the driver lists none here.", "srun --gpus=1 ..."};
  }
  const std::optional<std::string> value = os::variable("CUDA_VISIBLE_DEVICES");
  if (!value) return ok("It is not set, so CUDA sees every GPU.");
  return judge_list(patient, *value, listed > 0 ? listed : patient.machine.nvidia.cards.size());
}

Verdict rocm_permissions(const Patient& patient) {
  const sysinfo::Machine& machine = patient.machine;
  const bool has_amd = patient.has_amd();
  const bool has_device = patient.shows("/dev/kfd");
  if (!has_amd && !has_device) return skip("No AMD GPU.");
  const bool uses_rocm = patient.uses_rocm();
  if (!uses_rocm && has_amd && patient.amd_card() == nullptr) return skip("ROCm is not installed.");
  if (!has_device) {
    if (!uses_rocm || !patient.shows("/dev")) return skip("There is no /dev/kfd.");
    return {Status::fail, "ROCm has no way to the GPU.", "There is no /dev/kfd.",
            patient.is_in_container()
                ? "docker run --device /dev/kfd --device /dev/dri --group-add video ..."
                : "sudo modprobe amdgpu"};
  }
  const auto is_closed = [&](const std::string& device) {
    return access(machine.root.path_of(device).c_str(), R_OK | W_OK) != 0;
  };
  // A job may have been given only some of the GPUs.
  std::vector<std::string> closed = machine.root.entries("/dev/dri", "renderD");
  if (!std::ranges::all_of(closed, is_closed)) closed.clear();
  if (is_closed("/dev/kfd")) closed.insert(closed.begin(), "/dev/kfd");
  if (closed.empty()) return ok("/dev/kfd is open to this user.");
  return {uses_rocm ? Status::fail : Status::warn, "This user may not compute on the AMD GPU.",
          "There is no permission for " + text::join(closed, ", ") + ".",
          "sudo usermod -aG render,video \"$USER\"\n# Then log in again"};
}

}  // namespace gwatt::doctor
