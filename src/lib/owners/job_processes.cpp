#include "lib/owners/job_processes.hpp"

#include <unistd.h>

#include "lib/os/file.hpp"
#include "lib/owners/cgroup.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {

bool is_daemon_client(std::string_view program) {
  constexpr auto clients = std::to_array<std::string_view>(
      {"docker", "docker-compose", "nvidia-docker", "podman", "nerdctl", "ctr", "crictl", "kubectl",
       "srun", "systemd-run"});
  return contains(clients, program);
}

JobProcesses::JobProcesses() : JobProcesses(static_cast<unsigned>(getpid())) {
  running_root_.reset();
}

JobProcesses::JobProcesses(unsigned root, std::vector<unsigned> preexisting_pids)
    : tree_(root),
      running_root_(root),
      preexisting_pids_(std::move(preexisting_pids)),
      start_ticks_(read_stat(root).value_or(ProcessStat()).start_ticks),
      is_in_container_(SystemRoot().has_own_pids()),
      pids_may_be_foreign_(nvml_pids_may_be_foreign(SystemRoot())) {}

bool JobProcesses::has(unsigned pid) {
  if (pid == running_root_ || tree_.has(pid)) return true;
  tree_.find_members();
  return tree_.has(pid);
}

bool JobProcesses::is_older(double start_ticks) const {
  return start_ticks < start_ticks_.number();
}

// A process that a daemon started for the job is newer than the job. Either it is in a container,
// or it belongs to root or this user and its client is still running or was systemd-run.
bool JobProcesses::may_be_started_by_daemon(const Process& process, const ProcessStat& stat) const {
  if (!uses_daemon_ || is_older(stat.start_ticks.number_or(0))) return false;
  const std::string uid = read_uid(SystemRoot(), stat.pid).text_or("");
  const std::string cgroups = os::read_file(proc_directory(stat.pid) + "/cgroup").text_or("");
  if (process[ProcessField::container].present() ||
      !placement_in_cgroups(cgroups).container.empty()) {
    return true;
  }
  // Once the job's own tasks have been found, other tasks are other steps'.
  return !tree_.has_had_slurm_tasks() && (uid == "0" || uid == std::to_string(getuid())) &&
         (tree_.has_program(is_daemon_client) || text::contains(cgroups, "/run-"));
}

JobProcesses::ClassifiedProcess JobProcesses::classify(const Gpu& gpu, const Process& process) {
  using enum JobRelation;
  const unsigned pid = pid_of(process);
  const Value& user = process[ProcessField::user];
  // A process that was listed before the command began cannot be the command's, whoever owns it.
  const bool is_new = (has_listed_once_ || running_root_) && !contains(preexisting_pids_, pid);
  const JobRelation unknown = is_new ? unidentified : other;
  // In a container the driver may give the host's PID, which names another process here, or none.
  if ((is_in_container_ && user.reason() == Reason::no_permission) ||
      (pids_may_be_foreign_ && is_nvidia(gpu) && !has_nvidia_device_open(SystemRoot(), pid))) {
    return {unknown, {}};
  }
  const bool is_member = has(pid);
  uses_daemon_ = uses_daemon_ || tree_.has_program(is_daemon_client);
  const std::optional<ProcessStat> stat = read_stat(pid);
  if (stat && !is_member)
    return {may_be_started_by_daemon(process, *stat) ? unknown : other, stat->short_name};
  // The driver goes on listing a process for a moment after its end.
  if (is_member || tree_.had(pid)) return {own, stat ? stat->short_name : ""};
  const bool has_other_owner = user.present() || is_hidden_process(pid);
  return {has_other_owner && !uses_daemon_ ? other : unknown, {}};
}

JobPids JobProcesses::identify(std::vector<Gpu>& gpus) {
  uses_daemon_ = uses_daemon_ || tree_.has_program(is_daemon_client);
  std::map<unsigned, ClassifiedProcess> before = std::exchange(listed_, {});
  bool lists_all = true;
  for (Gpu& gpu : gpus) {
    lists_all = lists_all && gpu.processes.missing <= Reason::no_permission;
    for (Process& process : gpu.processes.items) {
      const unsigned pid = pid_of(process);
      listed_.insert(before.extract(pid));
      auto known = listed_.find(pid);
      if (known == listed_.end()) known = listed_.emplace(pid, classify(gpu, process)).first;
      Value& command = process[ProcessField::command];
      if (command.reason() == Reason::unsupported) command = unless_empty(known->second.name);
    }
  }
  has_listed_once_ = true;
  JobPids job{{}, {}, uses_daemon_};
  for (const auto& [pid, known] : listed_) {
    if (known.relation == JobRelation::own) job.own.push_back(pid);
    if (known.relation == JobRelation::unidentified) job.unidentified.push_back(pid);
  }
  // The processes of a stalled GPU are remembered, so that they do not look new when it answers
  // again.
  constexpr std::size_t max_remembered = 4096;
  if (!lists_all && listed_.size() + before.size() <= max_remembered) listed_.merge(before);
  return job;
}

}  // namespace gwatt
