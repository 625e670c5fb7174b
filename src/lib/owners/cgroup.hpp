// What a process's control group says about who runs it.
#pragma once

#include <string>
#include <string_view>

namespace gwatt {

/// Each is empty if the process has none.
struct Placement {
  std::string container;
  std::string pod_uid;
  std::string slurm_job;  ///< A number; from Slurm 26.05 on, a SLUID instead.

  [[nodiscard]] bool has_sluid() const { return slurm_job.starts_with('s'); }
};

/// From /proc/PID/cgroup, version 1 or 2.
Placement placement_in_cgroups(std::string_view content);

/// Whether the cgroups say nothing, as for a neighbour in the reader's own cgroup namespace.
bool is_cgroup_root(std::string_view content);

/// From /proc/PID/mountinfo, in which a container's mounts give it away.
Placement placement_in_mounts(std::string_view content);

}  // namespace gwatt
