// Which of the processes that the GPUs list belong to one job on this machine.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "lib/model/snapshot.hpp"
#include "lib/owners/process_tree.hpp"

namespace gwatt {

/// Whether a program has a daemon start its processes, which are then not its descendants.
bool is_daemon_client(std::string_view program);

/// For one thread at a time.
class JobProcesses {
 public:
  /// For the commands that this process is about to start.
  JobProcesses();

  /// For a process that is running already, which may be this one, and its descendants.
  /// `neighbours` are PIDs that the GPUs listed before the job began.
  explicit JobProcesses(unsigned root, std::vector<unsigned> neighbours = {});

  [[nodiscard]] ProcessTree& tree() { return tree_; }

  /// For a job that is known to use a daemon before any of its processes has been seen.
  void note_delegation() { delegates_ = true; }

  /// Looks for new descendants if it does not know the process.
  [[nodiscard]] bool has(unsigned pid);

  /// Whether a process that began then, in ticks since boot, was there before the job.
  [[nodiscard]] bool is_older(double start_ticks) const;

  /// A process whose command has not been looked up gets the kernel's name for it.
  JobPids identify(std::vector<Gpu>& gpus);

 private:
  enum class Relation : std::uint8_t { own, unidentified, other };
  struct Known {
    Relation relation = Relation::other;
    std::string name;
  };

  [[nodiscard]] Known look_up(const Gpu& gpu, const Process& process);
  [[nodiscard]] bool may_be_delegate(const Process& process, const ProcessStat& stat) const;

  ProcessTree tree_;
  std::optional<unsigned> running_root_;
  std::vector<unsigned> neighbours_;
  Value start_ticks_;  ///< The job's.
  bool is_in_container_;
  bool pids_may_be_foreign_;
  bool has_looked_ = false;
  bool delegates_ = false;
  std::map<unsigned, Known> listed_;
};

}  // namespace gwatt
