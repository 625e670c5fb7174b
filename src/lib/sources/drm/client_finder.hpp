// Finds the DRM clients, which are the open GPU files, of all processes, and reads their memory and
// engine use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/os/clock.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::drm {

struct EngineUse {
  std::uint64_t busy = 0;  ///< The unit is cycles if `total` is set, and nanoseconds otherwise.
  std::optional<std::uint64_t> total;
  std::uint64_t capacity = 1;
};

/// One open file of a GPU.
struct DrmClient {
  std::string pci_address;
  std::uint64_t id = 0;
  double device_bytes = 0;  ///< These bytes are resident in the GPU's own memory.
  double host_bytes = 0;    ///< These bytes are resident in the host's memory.
  bool reports_memory = false;
  std::map<std::string, EngineUse, std::less<>> engines;
};

/// Parses /proc/PID/fdinfo/FD. Returns nothing unless the descriptor belongs to a PCI GPU.
std::optional<DrmClient> parse_fdinfo(std::string_view content);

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
