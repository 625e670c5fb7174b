// Checks whether this user, in this environment, has access to the GPUs.

#include "lib/sysinfo/doctor/checks.hpp"

#include <unistd.h>

#include <span>

namespace gwatt::doctor {
namespace {

// Returns how many entries CUDA accepts. It ignores an invalid entry and all after it.
std::size_t valid_entries(const CheckContext& context, const std::vector<std::string_view>& entries,
                          std::size_t count) {
  const std::vector<Gpu>& gpus = context.nvidia_gpus;
  const auto is_valid = [&](std::string_view entry) {
    entry = text::trim(entry);
    if (const auto index = text::parse_integer<std::size_t>(entry)) return *index < count;
    const bool has_uuids =
        std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu[GpuField::uuid].present(); });
    return (entry.starts_with("GPU-") || entry.starts_with("MIG-")) &&
           (!has_uuids || !GpuSelection("visible", std::string(entry)).resolve(gpus).empty());
  };
  return static_cast<std::size_t>(std::ranges::find_if_not(entries, is_valid) - entries.begin());
}

std::string state_of(const std::string& name, const std::string& value) {
  return name + " is " + (value.empty() ? "set, and empty" : text::shell_quote(value));
}

// ROCm obeys CUDA's variable as well as its own.
CheckVerdict visible_to_rocm() {
  for (const std::string name :
       {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    const auto value = os::get_env(name.c_str());
    if (!value || !(value->empty() || value->starts_with('-'))) continue;
    return {CheckStatus::fail, "The environment hides every GPU from ROCm.",
            state_of(name, *value) + ".", "unset " + name};
  }
  return ok("No variable hides every GPU from ROCm.");
}

CheckVerdict check_device_list(const CheckContext& context, const std::string& value,
                               std::size_t count) {
  std::vector<std::string_view> entries = text::split(value, ',');
  if (entries.size() > 1 && entries.back().empty()) entries.pop_back();
  const std::size_t valid = valid_entries(context, entries, count);
  const std::string state = state_of("CUDA_VISIBLE_DEVICES", value);
  const std::string fix =
      "unset CUDA_VISIBLE_DEVICES" +
      std::string(sysinfo::is_in_job() ? "\n# Slurm sets it for the job, so do not override it"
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
  if ((repeats || valid == 0) && context.cuda_status_is(sysinfo::CudaStatus::success))
    return ok(state + ", which CUDA accepts.");
  if (repeats)
    return {CheckStatus::fail, "CUDA refuses a list that names a GPU twice.", state + ".", fix};
  if (valid == 0)
    return {CheckStatus::fail, "The environment hides every GPU from CUDA.", evidence, fix};
  if (valid == entries.size()) return ok(state + ".");
  return {CheckStatus::warn,
          "CUDA ignores the entry " + text::shell_quote(entries[valid]) +
              ", which names no GPU, and all after it.",
          evidence, fix};
}

}  // namespace

CheckVerdict cuda_visible_devices(const CheckContext& context) {
  if (!context.has_nvidia())
    return context.has_amd() && context.uses_rocm() ? visible_to_rocm() : skip("No NVIDIA GPU.");
  const std::size_t listed = context.nvidia_gpus.size();
  if (sysinfo::is_in_job() && listed == 0 &&
      context.cuda_status_is(sysinfo::CudaStatus::no_device)) {
    return {CheckStatus::fail, "This Slurm job was given no GPU.",
            "The node has one, and the driver lists none here.", "srun --gpus=1 ..."};
  }
  const std::optional<std::string> value = os::get_env("CUDA_VISIBLE_DEVICES");
  if (!value) return ok("It is not set, so CUDA sees every GPU.");
  return check_device_list(context, *value,
                           listed > 0 ? listed : context.machine.nvidia.cards.size());
}

CheckVerdict rocm_permissions(const CheckContext& context) {
  const sysinfo::MachineInfo& machine = context.machine;
  const bool has_amd = context.has_amd();
  const bool has_device = context.has_path("/dev/kfd");
  if (!has_amd && !has_device) return skip("No AMD GPU.");
  const bool uses_rocm = context.uses_rocm();
  if (!uses_rocm && has_amd && context.amd_card() == nullptr) return skip("ROCm is not installed.");
  if (!has_device) {
    if (!uses_rocm || !context.has_path("/dev")) return skip("There is no /dev/kfd.");
    return {CheckStatus::fail, "ROCm has no way to the GPU.", "There is no /dev/kfd.",
            context.is_in_container()
                ? "docker run --device /dev/kfd --device /dev/dri --group-add video ..."
                : "sudo modprobe amdgpu"};
  }
  const auto is_denied = [&](const std::string& device) {
    return access(machine.root.path_of(device).c_str(), R_OK | W_OK) != 0;
  };
  // A job may have been given only some of the GPUs.
  std::vector<std::string> closed = machine.root.entries("/dev/dri", "renderD");
  if (!std::ranges::all_of(closed, is_denied)) closed.clear();
  if (is_denied("/dev/kfd")) closed.insert(closed.begin(), "/dev/kfd");
  if (closed.empty()) return ok("/dev/kfd is open to this user.");
  return {uses_rocm ? CheckStatus::fail : CheckStatus::warn,
          "This user may not compute on the AMD GPU.",
          "There is no permission for " + text::join(closed, ", ") + ".",
          "sudo usermod -aG render,video \"$USER\"\n# Then log in again"};
}

}  // namespace gwatt::doctor
