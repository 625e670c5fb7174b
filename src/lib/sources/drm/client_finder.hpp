// Finds the DRM clients, which are the open GPU files, of all processes.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/os/clock.hpp"
#include "lib/sources/drm/fdinfo.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::drm {

struct OwnedDrmClient {
  unsigned pid;
  DrmClient client;
};

/// The kernel keeps no list of clients, so every descriptor of a process must be scanned. After the
/// first call, only new processes and a share of the others are scanned.
class ClientFinder {
 public:
  explicit ClientFinder(SystemRoot root) : root_(std::move(root)) {}

  /// Returns each client once, even if forking or passing descriptors has put it in several
  /// processes. It skips the files of `skipped_nodes`, such as renderD129, since reading them wakes
  /// an xe GPU.
  std::vector<OwnedDrmClient> find(os::Instant now, const std::set<std::string>& skipped_nodes);

  /// Returns whether this user was denied access to some processes or their descriptors.
  [[nodiscard]] bool was_refused() const;

 private:
  struct ScannedProcess {
    /// Maps the fdinfo path of each open GPU file to its device node.
    std::map<std::string, std::string> nodes;
    /// Of the processes that share a file, the one with the lowest rank owns it.
    double owner_rank = 0;
    os::Instant new_until;
    bool refused = false;
  };

  void update_processes(os::Instant now);
  void scan(unsigned pid, ScannedProcess& process) const;
  [[nodiscard]] double owner_rank_of(unsigned pid) const;

  SystemRoot root_;
  std::map<unsigned, ScannedProcess> processes_;
  std::optional<os::Instant> last_update_;
  unsigned scanned_up_to_ = 0;
};

}  // namespace gwatt::drm
