// Finds a process's container, Kubernetes pod and Slurm, PBS or LSF job from its control groups.
#pragma once

#include <string>
#include <string_view>

namespace gwatt {

/// Each member is empty if the process has none.
struct CgroupPlacement {
  std::string container;
  std::string pod_uid;
  std::string job;  ///< This is a number, or from Slurm 26.05 on a SLUID.

  [[nodiscard]] bool has_sluid() const { return job.starts_with('s'); }
};

/// Parses /proc/PID/cgroup, of version 1 or 2.
CgroupPlacement placement_in_cgroups(std::string_view content);

/// Returns whether every path is the root, as for a process in the reader's own cgroup namespace.
/// The paths then say nothing.
bool is_cgroup_root(std::string_view content);

/// Parses /proc/PID/mountinfo, in which a container's mounts reveal its id.
CgroupPlacement placement_in_mounts(std::string_view content);

}  // namespace gwatt
