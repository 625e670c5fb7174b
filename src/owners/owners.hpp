#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/snapshot.hpp"
#include "os/errands.hpp"

namespace gwatt {

/// Finds the user and the command of GPU processes.
///
/// Both lookups can block for good: a command line on a process stuck in the driver, a user name on
/// a directory server. So they run as errands, and what is late is reported as `stalled`.
class Owners {
 public:
  /// `root` is prefixed to every path; empty for the real machine.
  explicit Owners(std::string root);

  /// Leaves alone processes that already have a user. One that has exited or is hidden keeps its
  /// row, with the reason in place of its user and command.
  void describe(Snapshot& snapshot, os::Instant deadline);

 private:
  struct Lookup;

  struct Known {
    std::string start_time;  ///< Tells a process from a later one with the same PID.
    Value uid;
    std::string short_name;
    std::shared_ptr<Lookup> command;
    os::Instant read_at;
  };

  [[nodiscard]] Known identify(unsigned pid);
  [[nodiscard]] Reason why_not_found(unsigned pid, Reason reading) const;
  [[nodiscard]] Value user_name(const Value& uid) const;
  void look_up(const std::shared_ptr<Lookup>& lookup, std::function<Value()> work);

  std::string root_;
  /// In a container, an old driver gives the host's PIDs, which name other processes here.
  bool pids_may_be_foreign_;
  std::map<unsigned, Known> processes_;
  std::map<std::string, std::shared_ptr<Lookup>> user_names_;
  os::Errands errands_;
};

}  // namespace gwatt
