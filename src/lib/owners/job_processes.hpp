// Decides which of the processes that the GPUs list belong to one job on this machine.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "lib/model/snapshot.hpp"
#include "lib/owners/process_tree.hpp"

namespace gwatt {

/// Returns whether a program has a daemon start its processes, which are then not its descendants.
bool is_daemon_client(std::string_view program);

/// This class is not thread-safe.
class JobProcesses {
 public:
  /// The job consists of the commands that this process is about to start.
  JobProcesses();

  /// The job consists of the running process `root`, which may be this one, and its descendants.
  /// The GPUs listed `preexisting_pids` before the job began.
  explicit JobProcesses(unsigned root, std::vector<unsigned> preexisting_pids = {});

  [[nodiscard]] ProcessTree& tree() { return tree_; }

  /// Records that the job uses a daemon, if that is known before any of its processes has been
  /// seen.
  void note_daemon_use() { uses_daemon_ = true; }

  /// Returns whether the process is in the job. An unknown PID starts a search for new descendants.
  [[nodiscard]] bool has(unsigned pid);

  /// Returns whether a process with this start time, in ticks since boot, began before the job.
  [[nodiscard]] bool is_older(double start_ticks) const;

  /// Returns the job's PIDs on these GPUs. A listed process without a command gets the kernel's
  /// name for it.
  JobPids identify(std::vector<Gpu>& gpus);

 private:
  enum class JobRelation : std::uint8_t { own, unidentified, other };
  struct ClassifiedProcess {
    JobRelation relation = JobRelation::other;
    std::string name;
  };

  [[nodiscard]] ClassifiedProcess classify(const Gpu& gpu, const Process& process);
  [[nodiscard]] bool may_be_started_by_daemon(const Process& process,
                                              const ProcessStat& stat) const;

  ProcessTree tree_;
  std::optional<unsigned> running_root_;
  std::vector<unsigned> preexisting_pids_;
  Value start_ticks_;  ///< This is the start time of the job.
  bool is_in_container_;
  bool pids_may_be_foreign_;
  bool has_listed_once_ = false;
  bool uses_daemon_ = false;
  std::map<unsigned, ClassifiedProcess> listed_;
};

}  // namespace gwatt
