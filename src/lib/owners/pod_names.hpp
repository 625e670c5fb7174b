#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/os/clock.hpp"
#include "lib/owners/cgroup.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

struct PodName {
  std::string name;
  std::string name_space;
};

/// Names pods without the API server, by the names of the kubelet's log files.
class PodNames {
 public:
  explicit PodNames(SystemRoot root) : root_(std::move(root)) {}

  std::optional<PodName> find(const Placement& placement);

 private:
  void reread();
  [[nodiscard]] std::optional<PodName> known(const Placement& placement) const;

  SystemRoot root_;
  std::optional<os::Instant> read_at_;
  std::map<std::string, PodName>
      by_id_;  ///< By the pod's UID, and by the start of a container's id.
};

}  // namespace gwatt
