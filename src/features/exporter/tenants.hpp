// A GPU's processes, grouped by their owners.
#pragma once

#include <map>
#include <vector>

#include "features/exporter/samples.hpp"
#include "features/exporter/series.hpp"
#include "features/report/summary.hpp"
#include "lib/energy/power_split.hpp"

namespace gwatt::app {

/// Those processes on one GPU that have the same user, job, pod and container.
struct Tenant {
  Process sums;                        ///< Its owners, and its processes' numbers added up.
  std::vector<std::size_t> processes;  ///< Their positions in the GPU's list.
  bool uses_gpu = false;               ///< A display server that gives it no work does not.
  Value share;                         ///< Of the GPU's power.
  std::optional<bool> is_idle;
};

/// By all of their labels.
std::map<Labels, Tenant> tenants_of(const Gpu& gpu, const energy::PowerSplit& split);

/// Those of the tenant's labels that name this payer; absent if it has no such payer.
std::optional<Labels> group_labels(const Gpu& gpu, const Tenant& tenant, const GroupKey& group_key);

}  // namespace gwatt::app
