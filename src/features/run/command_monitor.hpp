// Follows a run's command while it runs: its processes, counters and sections.
#pragma once

#include "features/run/run_counts.hpp"
#include "pipeline/progress/counter_source.hpp"

namespace gwatt::app {

class CommandMonitor : NonCopyable {
 public:
  /// Follows the commands that this process will start.
  CommandMonitor(const std::string& program, const std::vector<std::string>& words,
                 const ProgressOptions& options);
  /// Follows a process that is running already.
  CommandMonitor(unsigned pid, const ProgressOptions& options);

  [[nodiscard]] bool was_running() const { return was_running_; }
  [[nodiscard]] const CounterSources& sources() const { return sources_; }

  /// Lists the processes anew. The result has the counters of the last `take_increments`, and lacks
  /// its time and its GPU processes.
  Progress progress();

  /// See JobProcesses::identify.
  JobPids identify(std::vector<Gpu>& gpus) { return processes_.identify(gpus); }

  /// Returns what the counters have gained since the last call.
  std::vector<JobCounters> take_increments() {
    return counts_.add(collect_from_sources(sources_, &CounterSource::read));
  }

  /// See CounterSource::catch_up.
  void catch_up(bool has_ended);

  /// Call this before each repeat of the command.
  void note_start();

  /// Counts the tasks that srun starts on this node, which get the command's `variables`.
  void follow_slurm_tasks(const std::vector<std::string>& variables);
  std::vector<std::string> take_notices();

 private:
  JobProcesses processes_;
  bool was_running_;
  CounterSources sources_;
  bool has_told_of_srun_ = false;
  double cpu_time_ = 0;
  RunCounts counts_;
  bool has_lost_counts_ = false;
};

}  // namespace gwatt::app
