#include "lib/health/advice.hpp"

#include <unistd.h>

#include "lib/health/kernel_message.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::health {

std::string_view need_of(HealthAction action) {
  return std::array{"", "needs a job restart", "needs a reset", "needs a reboot",
                    "needs inspection"}
      .at(static_cast<std::size_t>(action));
}

std::string need_of(const std::vector<int>& gpus, HealthAction action) {
  std::string need(need_of(action));
  if (gpus.size() > 1 && !need.empty()) need.erase(4, 1);
  return (gpus.size() > 1 ? "GPUs " : "GPU ") + text::number_ranges(gpus) + " " + need;
}

std::string evidence_with_age(const HealthReason& reason) {
  const auto age = reason.age.number();
  if (!age) return reason.evidence;
  return reason.evidence +
         (*age < 1 ? " That was just now." : " That was " + text::brief_duration(*age) + " ago.");
}

std::string remedy_for(const Gpu& gpu) {
  if (gpu.health_reasons.empty() || gpu.health() < HealthStatus::warn) return "";
  const HealthReason& worst = gpu.health_reasons.front();
  const std::string index = std::to_string(gpu.index());
  if (worst.id == "compute_mode") return "sudo nvidia-smi -i " + index + " --compute-mode=DEFAULT";
  if (worst.id == "fabric_setup") return "sudo systemctl restart nvidia-fabricmanager";
  const std::string look = "sudo dmesg | grep -i -E 'xid|amdgpu|pcieport'\n";
  switch (worst.action) {
    case HealthAction::reset_gpu: {
      std::string steps = "# When no program uses it:\nsudo nvidia-smi --gpu-reset -i " + index;
      const std::string* const address = gpu[GpuField::pci_address].text();
      if (address == nullptr || !contains(gpu.health_reasons, "xid", &HealthReason::id))
        return steps;
      return steps + "\n# Then mark its Xids in the kernel log as dealt with:\necho " +
             text::shell_quote(std::string(reset_mark) + *address) + " | sudo tee /dev/kmsg";
    }
    case HealthAction::reboot:
      return look + "sudo reboot\n# If it recurs, check its power cables, cooling and slot";
    case HealthAction::inspect:
      return look + (is_nvidia(gpu) ? "# For the vendor:\nsudo nvidia-bug-report.sh"
                                    : "# Show that to the vendor");
    default: return "# Restart the job that was on it";
  }
}

std::string for_this_user(std::string commands) {
  if (geteuid() != 0 || os::get_env("SUDO_USER")) return commands;
  for (std::size_t at = 0; (at = commands.find("sudo ", at)) != std::string::npos;)
    commands.erase(at, 5);
  return commands;
}

}  // namespace gwatt::health
