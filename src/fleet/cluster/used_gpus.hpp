#pragma once

#include <set>

#include "fleet/cluster/stays.hpp"

namespace gwatt::fleet {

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
  std::vector<Stay> stays;            ///< Likewise, and at least one.
};

/// By host and index.
std::vector<UsedGpu> gather_gpus(Prometheus& server, const Subject& subject,
                                 std::vector<Stay> stays);

/// From the first stay's beginning to the last one's end.
analysis::Period extent_of(const std::vector<UsedGpu>& gpus);

}  // namespace gwatt::fleet
