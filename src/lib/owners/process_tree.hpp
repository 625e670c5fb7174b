#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "lib/os/errands.hpp"
#include "lib/os/process_stat.hpp"

namespace gwatt {

/// A process of this machine and its descendants. One that has been seen stays a member when it is
/// orphaned.
class ProcessTree {
 public:
  struct Usage {
    /// Of the living with the children that they have reaped, and of those that others reaped.
    double cpu_seconds = 0;
    Value ram_used;          ///< MiB. Pages that members share count once.
    Value busiest_cpu_util;  ///< Of one member, since the update before.
  };

  /// If the root is this process, it is no member, and nor is its probe. What it reaps is left out.
  explicit ProcessTree(unsigned root);

  /// Finds the members, and adds up their use of the host.
  Usage update();
  void find_members();

  [[nodiscard]] bool has(unsigned pid) const { return members_.contains(pid); }
  /// Whether it is among the last members to have ended.
  [[nodiscard]] bool had(unsigned pid) const;
  /// Whether the kernel's name for any member is one of those wanted.
  [[nodiscard]] bool has_program(bool (*is_wanted)(std::string_view name)) const;

 private:
  struct Member {
    ProcessStat stat;
    double rate_ticks = 0;  ///< Its own, at `rate_at_`.
  };
  struct SharedMemory;

  void renew_members();
  void find_newcomers();
  Value ram_used();

  unsigned root_;
  bool root_is_self_;
  std::map<unsigned, Member> members_;
  std::set<unsigned> outsiders_;
  std::deque<unsigned> departed_;
  std::string newest_pid_;
  double departed_ticks_ = 0;
  os::Instant rate_at_;
  Value busiest_ = Reason::pending;
  std::shared_ptr<SharedMemory> shared_memory_;
  os::Errands errands_;
};

}  // namespace gwatt
