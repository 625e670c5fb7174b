#include "lib/control/conflicts.hpp"

#include <unistd.h>

#include "lib/control/reservations.hpp"
#include "lib/monitor/demo_job.hpp"
#include "lib/monitor/hidden_gpus.hpp"
#include "lib/os/ancestry.hpp"
#include "lib/os/environment.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/secrets.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::control {
namespace {

std::string name_of_caller() { return read_user_name(os::uid_of_sudo_caller().value_or(getuid())); }

// A Jetson does not report which of its processes only draw. In a container the driver may list
// this process by the host's PID, and so without a user. Elsewhere a hidden user is not the caller.
std::vector<Process> others_jobs_on(const Gpu& gpu, const std::string& demo_user) {
  using enum ProcessField;
  const SystemRoot root;
  bool may_be_self = nvml_pids_may_be_foreign(root) &&
                     has_nvidia_device_open(root, static_cast<unsigned>(getpid()));
  std::vector<Process> jobs = gpu.processes.items;
  std::erase_if(jobs, [&](const Process& process) {
    return !is_compute_job(process) || (is_nvidia(gpu) && !process[type].present()) ||
           (!process[user].present() && std::exchange(may_be_self, false));
  });
  if (jobs.empty()) return jobs;
  const std::string caller = name_of_caller();
  std::erase_if(jobs, [&](const Process& process) {
    const std::string* const name = process[user].text();
    return name != nullptr && (*name == caller || *name == demo_user);
  });
  return jobs;
}

// AMD's, Intel's and a Jetson's lists are always partial without root, and WSL2 has none.
bool fails_to_list(const Gpu& gpu) {
  const std::optional<Reason> why = gpu.processes.missing;
  return why == Reason::stalled || why == Reason::error ||
         (why == Reason::no_permission && is_nvidia(gpu) && !gpu.shares_host_memory());
}

// Under --demo the command stands in for the simulated job on GPU 0, so that job's user counts as
// the caller.
std::string user_of_demo(Monitor& monitor, Query query) {
  query.gpus = std::vector{0};
  for (const Gpu& gpu : monitor.sample(query).gpus) {
    const auto job = std::ranges::find_if(gpu.processes.items, is_compute_job);
    if (job != gpu.processes.items.end()) return (*job)[ProcessField::user].text_or("");
  }
  return "";
}

std::vector<std::string> others_reservations(const Snapshot& snapshot) {
  ReservationHolders holders = reserved_gpus(snapshot.simulated, inherited_tokens());
  std::erase_if(holders, [](const auto& entry) {
    const auto own = static_cast<unsigned>(getpid());
    return entry.second.pid == own || descends_from(own, entry.second.pid);
  });
  return notes_on_holders(snapshot.gpus, holders);
}

}  // namespace

std::string describe_users(const std::vector<Process>& jobs) {
  constexpr std::size_t max_command_width = 40;
  const Process& largest = *std::ranges::max_element(
      jobs, {}, [](const Process& job) { return job[ProcessField::mem_used].number_or(0); });
  std::string process = "PID " + std::to_string(pid_of(largest));
  if (const std::string command =
          text::printable(text::without_secrets(largest[ProcessField::command].text_or("")));
      !command.empty()) {
    const std::string_view start = text::prefix_of_width(command, max_command_width);
    process += ": " + std::string(start) + (start.size() < command.size() ? "..." : "");
  }
  const std::string* const user = largest[ProcessField::user].text();
  return "used by " + (user != nullptr ? *user + " (" + process + ")" : process) +
         (jobs.size() > 1 ? " and " + std::to_string(jobs.size() - 1) + " more" : "");
}

std::vector<std::string> find_conflicts(const MonitorSettings& settings,
                                        const std::optional<GpuSelection>& selection,
                                        const std::vector<ControlledGpu>& devices) {
  const std::vector<int> indices = mapped(devices, &ControlledGpu::gpu);
  Monitor monitor(settings);
  std::vector<std::string> found = notes_on_hidden_gpus(monitor, indices);
  const bool has_variable = os::get_env("CUDA_VISIBLE_DEVICES").has_value();
  if (selection && selection->names_visible() && !has_variable && devices.size() > 1) {
    found.push_back("CUDA_VISIBLE_DEVICES is not set, so `visible` means all " +
                    std::to_string(devices.size()) + " GPUs");
  }

  using enum ProcessField;
  Query query;
  query.gpu_fields = identity_fields();
  query.gpu_fields.add(GpuField::mem_scope);
  query.process_fields = {pid, user, command, type, mem_used};
  query.mig_fields = {MigField::mig, MigField::uuid};
  query.gpus = indices;
  const Snapshot snapshot = monitor.sample(query);
  const std::string demo_user =
      has_simulated_processes(settings) ? user_of_demo(monitor, query) : "";
  for (const Gpu& gpu : snapshot.gpus) {
    if (const std::vector<Process> jobs = others_jobs_on(gpu, demo_user); !jobs.empty())
      found.push_back("GPU " + std::to_string(gpu.index()) + ": " + describe_users(jobs));
    else if (fails_to_list(gpu))
      found.push_back("GPU " + std::to_string(gpu.index()) + ": its processes cannot be listed");
  }
  append_all(found, others_reservations(snapshot));
  return found;
}

}  // namespace gwatt::control
