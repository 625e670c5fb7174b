// Tells the hosts of a file apart, and applies --host to their snapshots.
#pragma once

#include <set>

#include "lib/model/error.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

class HostSelection {
 public:
  explicit HostSelection(const SourceOptions& options)
      : wanted_(options.host), policy_(options.several_hosts) {}

  /// Returns the number of the snapshot's host, counted from 0 as the hosts appear, or nothing if
  /// --host names another. Throws Error if the command cannot take this host beside the others.
  std::optional<std::size_t> admit(const Snapshot& snapshot);

  /// Call this at the file's end. Throws Error if the file lacks the host that --host names, or had
  /// too many.
  void finish() const;

  /// Returns whether a command that shows one host has been given another than the first.
  [[nodiscard]] bool has_changed_host() const {
    return policy_ == SeveralHosts::in_turn && hosts_.size() > 1;
  }

  /// Returns whether the file has several hosts, and the command takes only one. The snapshots that
  /// follow are then read only for their hosts' names.
  [[nodiscard]] bool is_refusing() const {
    return policy_ == SeveralHosts::refused && hosts_.size() > 1;
  }

 private:
  std::size_t number_of(const Snapshot& snapshot);
  [[nodiscard]] Error too_many_hosts() const;

  std::optional<std::string> wanted_;
  SeveralHosts policy_;
  std::vector<Snapshot> hosts_;  ///< Each has only what tells its host from another.
  std::size_t current_ = 0;
  std::set<std::string> other_names_;
};

/// Returns whether the first snapshots of --from are of several hosts. A pipe cannot be read ahead,
/// and gives false.
bool begins_with_several_hosts(SourceOptions source);

/// Throws Error at once if the hosts at the start of --from alternate, so that a replay does not
/// first show a tick of each.
void refuse_alternating_hosts(SourceOptions source);

}  // namespace gwatt::app
