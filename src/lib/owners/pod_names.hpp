// Finds the names of Kubernetes pods from the kubelet's log file names, without the API server.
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

class PodNames {
 public:
  explicit PodNames(SystemRoot root) : root_(std::move(root)) {}

  std::optional<PodName> find(const CgroupPlacement& placement);

 private:
  void reread();
  [[nodiscard]] std::optional<PodName> known(const CgroupPlacement& placement) const;

  SystemRoot root_;
  std::optional<os::Instant> read_at_;
  std::map<std::string, PodName>
      by_id_;  ///< The keys are pod UIDs and the prefixes of container ids.
};

}  // namespace gwatt
