#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/os/clock.hpp"
#include "lib/sources/drm/fdinfo.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::drm {

struct HeldClient {
  unsigned pid;
  Client client;
};

/// Finds the open GPU files of all processes. The kernel keeps no list of them, so it takes a walk
/// over every descriptor; after the first, only new processes and a share of the rest are walked.
class ClientFinder {
 public:
  explicit ClientFinder(SystemRoot root) : root_(std::move(root)) {}

  /// Each client once, although forking and passing descriptors put it in several processes.
  /// Leaves alone the files of the given device nodes, such as renderD129: asking wakes an xe GPU.
  std::vector<HeldClient> find(os::Instant now, const std::set<std::string>& resting_nodes);

  /// Whether some processes, or their descriptors, are closed to this user.
  [[nodiscard]] bool was_refused() const;

 private:
  struct Known {
    std::map<std::string, std::string> nodes;  ///< Its GPU files, by the path of their fdinfo.
    double seniority = 0;  ///< Of those that share a file, the lowest is its owner.
    os::Instant young_until;
    bool refused = false;
  };

  void update_processes(os::Instant now);
  void walk(unsigned pid, Known& known) const;
  [[nodiscard]] double seniority_of(unsigned pid) const;

  SystemRoot root_;
  std::map<unsigned, Known> processes_;
  std::optional<os::Instant> last_update_;
  unsigned walked_up_to_ = 0;
};

}  // namespace gwatt::drm
