#pragma once

#include "analysis/periods.hpp"
#include "fleet/cluster/prometheus.hpp"
#include "fleet/cluster/promql.hpp"
#include "fleet/series.hpp"

namespace gwatt::fleet {

/// Whose use a report is about, and when.
struct Subject {
  Payer payer;
  std::string name;      ///< As in `Slurm job 7`.
  std::string matchers;  ///< PromQL's, with commas between them.
  analysis::Period window;
};

/// How far before a window a counter's value at its start is looked for.
inline constexpr double seconds_of_look_back = 86400;

}  // namespace gwatt::fleet
