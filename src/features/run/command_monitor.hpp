// Follows a run's command while it runs: its processes, counters and sections.
#pragma once

#include "pipeline/progress/counter_source.hpp"

namespace gwatt::app {

class CommandMonitor : NonCopyable {
 public:
  /// Follows the commands that this process will start.
  CommandMonitor(const std::string& program, const std::vector<std::string>& words);
  /// Follows a process that is running already.
  explicit CommandMonitor(unsigned pid);

  [[nodiscard]] bool was_running() const { return was_running_; }
  [[nodiscard]] const CounterSources& sources() const { return sources_; }

  /// Lists the processes anew. The result has the counters of the last `take_increments`, and lacks
  /// its time and its GPU processes.
  Progress progress();

  /// See JobProcesses::identify.
  JobPids identify(std::vector<Gpu>& gpus) { return processes_.identify(gpus); }

  /// Returns what the counters have gained since the last call.
  std::vector<CounterGrowth> take_increments();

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
  std::vector<CounterTotal> totals_;
  bool has_lost_counts_ = false;
};

}  // namespace gwatt::app
