// Tracks a process of this machine and its descendants, and their use of CPU and RAM.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "lib/os/blocking_call_pool.hpp"
#include "lib/os/process_stat.hpp"

namespace gwatt {

/// A process that has been seen once stays a member when it is orphaned.
class ProcessTree {
 public:
  struct HostUsage {
    /// This covers the living members, the children that they have reaped, and the members that
    /// others reaped.
    double cpu_seconds = 0;
    Value ram_used;  ///< The unit is MiB. Pages that members share count once.
    /// This is the busiest member's utilisation since the previous update.
    Value busiest_cpu_util;
  };

  /// If `root` is this process, neither it nor its probe is a member, and the CPU time of the
  /// children that it reaps is left out.
  explicit ProcessTree(unsigned root);

  /// Finds the members, and adds up their use of the host.
  HostUsage update();
  void find_members();

  /// Makes members of the tasks that Slurm has started with this NAME=VALUE in their environment,
  /// as srun passes it on. They descend from Slurm's daemon, and not from srun.
  void follow_slurm_tasks(std::string variable) { task_variable_ = std::move(variable); }

  [[nodiscard]] bool has_had_slurm_tasks() const { return has_had_tasks_; }

  [[nodiscard]] bool has(unsigned pid) const { return members_.contains(pid); }
  [[nodiscard]] std::vector<ProcessStat> members() const;
  /// Returns whether the process is one of the members that ended most recently.
  [[nodiscard]] bool had(unsigned pid) const;
  /// Returns whether `is_wanted` accepts the kernel's name for any member.
  [[nodiscard]] bool has_program(bool (*is_wanted)(std::string_view name)) const;

 private:
  struct TreeMember {
    ProcessStat stat;
    double rate_ticks = 0;  ///< This was the member's own CPU time at `rate_at_`.
    bool is_slurm_task = false;
  };
  struct PssEstimate;
  using StatsByParent = std::multimap<unsigned, ProcessStat>;

  void refresh_members();
  void find_new_members();
  void add_descendants(const StatsByParent& by_parent);
  void add_slurm_tasks(const StatsByParent& by_parent);
  Value ram_used();

  unsigned root_;
  bool root_is_self_;
  std::map<unsigned, TreeMember> members_;
  std::set<unsigned> non_members_;
  std::deque<unsigned> exited_;
  std::string newest_pid_, task_variable_;
  bool has_had_tasks_ = false;
  double exited_ticks_ = 0;
  os::Instant rate_at_;
  Value busiest_ = Reason::pending;
  std::shared_ptr<PssEstimate> pss_;
  os::BlockingCallPool blocking_calls_;
};

}  // namespace gwatt
