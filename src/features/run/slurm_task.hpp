// What `gwatt run` needs to know when it is one of the tasks that srun has started.
#pragma once

#include <string>

namespace gwatt::app {

struct SlurmTask {
  /// Reads Slurm's variables. Outside a step, there is one task.
  static SlurmTask from_environment();

  /// Expands `%j`, `%t`, `%h` and `%%` in an output's name. Where there are several tasks and the
  /// name has no `%t`, the task's number goes before its extension, so that no task overwrites
  /// another's.
  [[nodiscard]] std::string file_name(const std::string& pattern) const;

  /// Returns how many of the node's tasks, this one included, can use each of its GPUs. `gpus` is
  /// the list of this task's.
  [[nodiscard]] unsigned sharers(std::string_view gpus) const;

  std::string job, host;
  unsigned task = 0, tasks = 1;
  unsigned tasks_here = 1, gpus_here = 0;  ///< These are the step's on this node.
};

}  // namespace gwatt::app
