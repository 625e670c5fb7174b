#pragma once

#include <map>

#include "fleet/exporter/families.hpp"

namespace gwatt::fleet {

/// Those processes on one GPU that have the same user, job, pod and container.
struct Tenant {
  Process sums;  ///< Its owners, and its processes' numbers added up.
  double processes = 0;
  bool computes = false;
  std::optional<double> work_share;  ///< Of the GPU's work, from 0 to 1, where that can be told.
  double idle_share = 0;             ///< Of an idle GPU, which its holders share evenly.
  std::optional<bool> is_idle;
};

/// By all of their labels.
std::map<Labels, Tenant> tenants_of(const Gpu& gpu);

/// Those of the tenant's labels that name this payer; absent if it has no such payer.
std::optional<Labels> payer_labels(const Gpu& gpu, const Tenant& tenant, const Payer& payer);

}  // namespace gwatt::fleet
