// The GPUs that a report's subject has used, and what is looked up about them.
#pragma once

#include <set>
#include <span>
#include "features/cluster/prometheus/prometheus.hpp"
#include "features/cluster/usage/usage_intervals.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// One start of an exporter, as a GPU has seen it.
struct ExporterStart {
  double time = 0;
  std::optional<double> energy;  ///< The GPU's own counter then.
};

/// A GPU that a report's subject has used. Its address changes with that of its exporter.
struct UsedGpu {
  std::string host;
  int index = 0;
  Value name, uuid, power_scope, mem_scope;
  bool is_simulated = false;
  double interval = 1;  ///< Between its exporter's samples.
  double last_sample = 0;
  std::vector<ExporterStart> starts;  ///< In their order.
  std::vector<UsageInterval> stays;   ///< Likewise, and at least one.
};

/// By host and index.
std::vector<UsedGpu> gather_gpus(Prometheus& server, const Subject& subject,
                                 std::vector<UsageInterval> stays);

/// From the first stay's beginning to the last one's end.
Period extent_of(const std::vector<UsedGpu>& gpus);

/// Adds to the stays what they used between an exporter's last scrape and its next start, and marks
/// those that have a gap. Returns what the user should know.
std::vector<std::string> bridge_restarts(Prometheus& server, const Subject& subject,
                                         std::vector<UsedGpu>& gpus);

/// The charts, findings and gauges of these GPUs while the subject had them, over that period. The
/// GPUs are numbered by position. Its energy is not the subject's.
Summary summarize_time_series(Prometheus& server, const Subject& subject,
                              std::span<const UsedGpu> gpus, const Period& extent);

}  // namespace gwatt::app
