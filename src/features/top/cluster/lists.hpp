// A cluster's hosts, GPUs and jobs: filtered, added up and in order.
#pragma once

#include "features/top/state/scene.hpp"

namespace gwatt::app {

/// The filter's word for GPUs that are free, wholly or in part.
inline constexpr std::string_view only_free = "is:free";

/// What the lists can be sorted by, in the order of the jobs' columns.
inline constexpr std::array sort_columns{ListColumn::job,    ListColumn::user, ListColumn::gpu,
                                         ListColumn::memory, ListColumn::util, ListColumn::power,
                                         ListColumn::idle,   ListColumn::age,  ListColumn::host};

bool descends(const ViewState& view);

struct HostGpu {
  const ClusterHost* host;
  const ClusterGpu* gpu;  ///< Null stands for the host's GPUs that are missing or unseen.

  bool operator==(const HostGpu&) const = default;
};

/// A host's totals. Each is of those GPUs that have the reading.
struct HostRow {
  const ClusterHost* host;
  Value util, memory, memory_total, power;
};

/// A job, a pod, a container, or what a user runs on a host outside these; or all of a user's.
/// A total is absent if a part of it is.
struct JobRow {
  std::string key;
  const Process* first = nullptr;
  std::set<std::string> users, jobs;
  std::vector<HostGpu> places;  ///< By host.
  Value memory, util, power, idle, age;
};

struct ClusterLists {
  std::vector<HostRow> hosts;
  std::vector<HostGpu> places;  ///< By the host's name.
  std::vector<JobRow> jobs;
};

/// What passes the view's filter, or else all of the host that the view has open.
ClusterLists lists_of(const Cluster& cluster, const ViewState& view);

}  // namespace gwatt::app
