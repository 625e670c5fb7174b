#include "lib/owners/batch_job.hpp"

#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/owners/cgroup.hpp"
#include "lib/owners/proc_files.hpp"

namespace gwatt {
namespace {

// Slurm's, PBS's, LSF's two and HTCondor's.
constexpr auto starter_names =
    std::to_array<std::string_view>({"slurmstepd", "pbs_mom", "sbatchd", "res", "condor_starter"});

// PBS follows the number with its server, as in `73412[5].server`.
Value as_job_number(const Value& id) {
  const std::string whole = id.text_or(""), number = whole.substr(0, whole.find('.'));
  const bool is_number = number.size() <= 32 && number.find_first_of("0123456789") == 0 &&
                         number.find_first_not_of("0123456789[]") == std::string::npos;
  return is_number ? Value(number) : Value();
}

Value read_lsf_job(const SystemRoot& root, unsigned pid) {
  const std::string job = read_variable(root, pid, "LSB_JOBID").text_or("");
  const std::string index = read_variable(root, pid, "LSB_JOBINDEX").text_or("0");
  return as_job_number(index == "0" ? job : job + "[" + index + "]");
}

// HTCondor names a job CLUSTER.PROCESS, and gives it a file with both.
Value read_condor_job(const SystemRoot& root, unsigned pid) {
  const std::string path = read_variable(root, pid, "_CONDOR_JOB_AD").text_or("");
  if (!path.ends_with("/.job.ad")) return {};
  const std::string ad = root.file(path).text_or("");
  const auto cluster =
      text::parse_integer<unsigned>(text::line_after(ad, "ClusterId =").value_or(""));
  const auto process = text::parse_integer<unsigned>(text::line_after(ad, "ProcId =").value_or(""));
  if (!cluster || !process) return {};
  return std::to_string(*cluster) + "." + std::to_string(*process);
}

}  // namespace

// The process has the title `slurmstepd: [JOB.STEP]`.
std::optional<SlurmStep> read_slurm_step(const SystemRoot& root, unsigned pid) {
  constexpr std::string_view start = "slurmstepd: [";
  if (read_uid(root, pid).text_or("") != "0") return std::nullopt;
  const std::string title = read_command(root, pid, "").text_or("");
  const std::size_t dot = title.find('.');
  if (!title.starts_with(start) || dot == std::string::npos) return std::nullopt;
  const std::string job = title.substr(start.size(), dot - start.size());
  if (!text::parse_integer<std::uint64_t>(job)) return std::nullopt;
  return SlurmStep{job, title.substr(dot + 1, title.find_first_of(" ]", dot) - dot - 1)};
}

std::optional<JobStarter> JobStarterFinder::find(const SystemRoot& root, unsigned parent) {
  constexpr std::size_t max_generations = 64;
  std::vector<ProcessStat> line;
  while (parent > 1 && !by_pid_.contains(parent) && line.size() < max_generations) {
    std::optional<ProcessStat> stat =
        parse_stat(root.file(proc_directory(parent) + "/stat").text_or(""));
    if (!stat) break;
    parent = line.emplace_back(std::move(*stat)).parent;
  }
  std::optional<JobStarter> found = by_pid_[parent];
  std::ranges::reverse(line);
  for (const ProcessStat& ancestor : line) {
    const std::string& name = ancestor.short_name;
    // HTCondor's starter runs as its own user, and LSF's res as the job's.
    const bool needs_root = name != "condor_starter" && name != "res";
    if (!found && contains(starter_names, name) &&
        (!needs_root || read_uid(root, ancestor.pid).text_or("") == "0"))
      found = {ancestor.pid, name};
    by_pid_[ancestor.pid] = found;
  }
  return found;
}

Value read_job_number(const SystemRoot& root, unsigned pid,
                      const std::optional<JobStarter>& starter) {
  if (starter && starter->name == "pbs_mom")
    return as_job_number(read_variable(root, pid, "PBS_JOBID"));
  if (starter && starter->name == "condor_starter") return read_condor_job(root, pid);
  if (starter && starter->name != "slurmstepd") return read_lsf_job(root, pid);
  if (const auto step = starter ? read_slurm_step(root, starter->pid) : std::nullopt)
    return step->job;
  return as_job_number(read_variable(root, pid, "SLURM_JOB_ID"));
}

// A login that pam_slurm_adopt has put into a job has its cgroup, but none of its variables.
std::string own_batch_job() {
  for (const char* const name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}) {
    if (const auto id = os::get_env(name)) return as_job_number(*id).text_or("");
  }
  return placement_in_cgroups(os::read_file("/proc/self/cgroup").text_or("")).job;
}

}  // namespace gwatt
