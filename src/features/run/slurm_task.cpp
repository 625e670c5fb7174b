#include "features/run/slurm_task.hpp"

#include <cmath>

#include "lib/os/environment.hpp"
#include "lib/os/host_name.hpp"
#include "lib/owners/batch_job.hpp"

namespace gwatt::app {
namespace {

unsigned number_in(const char* variable, unsigned usual) {
  return text::parse_integer<unsigned>(os::get_env(variable).value_or("")).value_or(usual);
}

// The list is like `4(x2),3`, with an entry for each node.
unsigned tasks_on_node(std::string_view list, unsigned node) {
  for (const std::string_view entry : text::split(list, ',')) {
    const std::size_t bracket = std::min(entry.find("(x"), entry.size());
    const unsigned nodes =
        bracket == entry.size()
            ? 1
            : text::parse_integer<unsigned>(entry.substr(bracket + 2, entry.size() - bracket - 3))
                  .value_or(1);
    if (node < nodes) return text::parse_integer<unsigned>(entry.substr(0, bracket)).value_or(1);
    node -= nodes;
  }
  return 1;
}

}  // namespace

SlurmTask SlurmTask::from_environment() {
  SlurmTask own{own_batch_job(), os::get_env("SLURMD_NODENAME").value_or(os::short_host_name())};
  own.task = number_in("SLURM_PROCID", 0);
  own.tasks = number_in("SLURM_STEP_NUM_TASKS", 1);
  if (own.tasks < 2) return own;
  own.tasks_here = tasks_on_node(os::get_env("SLURM_STEP_TASKS_PER_NODE").value_or(""),
                                 number_in("SLURM_NODEID", 0));
  own.gpus_here = number_in("SLURM_GPUS_ON_NODE", 0);
  return own;
}

// Under --gpus-per-task or --gpu-bind, a task has only some of the step's GPUs.
unsigned SlurmTask::sharers(std::string_view gpus) const {
  const auto own = static_cast<double>(gpus.empty() ? gpus_here : text::split(gpus, ',').size());
  const double share = gpus_here > own ? own / gpus_here : 1;
  return static_cast<unsigned>(std::max(1.0, std::round(tasks_here * share)));
}

std::string SlurmTask::file_name(const std::string& pattern) const {
  std::string name;
  bool has_task = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at] == '%' ? pattern[at + 1] : '\0';
    if (letter == 't')
      name += std::to_string(task), has_task = true;
    else if (letter == 'h')
      name += host;
    else if (letter == 'j' && !job.empty())
      name += job;
    else if (letter == '%')
      name += '%';
    else {
      name += pattern[at];
      continue;
    }
    ++at;
  }
  if (has_task || tasks < 2 || name.empty() || name == "-" || name.starts_with("/dev/") ||
      name.starts_with("/proc/"))
    return name;
  return name.insert(std::min(name.find('.', name.rfind('/') + 2), name.size()),
                     "." + std::to_string(task));
}

}  // namespace gwatt::app
