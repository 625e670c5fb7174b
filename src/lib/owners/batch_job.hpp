// Finds a process's batch job where its cgroup does not name one, from the scheduler's process
// above it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/sources/system_root.hpp"

namespace gwatt {

struct SlurmStep {
  std::string job, step;  ///< The step is a number, `batch`, `extern` or `interactive`.
};

/// Returns the step that the process manages, if it is Slurm's slurmstepd. It runs as root, so no
/// job can forge it.
std::optional<SlurmStep> read_slurm_step(const SystemRoot& root, unsigned pid);

/// The process of a scheduler's that has started a job on this node.
struct JobStarter {
  unsigned pid = 0;
  std::string name;
};

/// Remembers the ancestors that it has read, so use one for a single look at the machine.
class JobStarterFinder {
 public:
  /// Returns the outermost such process among `parent` and its ancestors.
  std::optional<JobStarter> find(const SystemRoot& root, unsigned parent);

 private:
  std::map<unsigned, std::optional<JobStarter>> by_pid_;
};

/// Returns the number of the job that the process runs in. Without a starter, it is taken from
/// SLURM_JOB_ID. This can block for ever on a process that is stuck.
Value read_job_number(const SystemRoot& root, unsigned pid,
                      const std::optional<JobStarter>& starter);

/// Returns the number of the batch job that this process runs in, or an empty text.
std::string own_batch_job();

}  // namespace gwatt
