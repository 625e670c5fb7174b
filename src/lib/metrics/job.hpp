// One job's metrics, as another process reads them from the shared files.
#pragma once

#include <sys/types.h>
#include <map>
#include <string>
#include "lib/metrics/format.hpp"
#include "lib/metrics/metric_table.hpp"

namespace gwatt::metrics {

struct WorkerInfo {
  ProcessId process;  ///< The worker wrote this itself, and it is not verified.
  int rank = -1;
};

struct JobMetrics {
  uid_t user = 0;  ///< This is the owner of the job's files.
  std::string name;
  std::map<std::size_t, WorkerInfo> workers;  ///< Holds the living workers, by worker slot.
  Word64 unshared_workers = 0;
  /// Counters and samplers are summed over all workers, past and present. Gauges have a row for
  /// each living worker that has set them.
  std::map<std::string, MetricTable> tables;  ///< The key is the exported name.
  /// Counts, for each counter by its declared name, the worker slots in which it is not zero.
  std::map<std::string, std::size_t> workers_by_counter;
};

/// Returns the label that distinguishes the workers' rows of a gauge.
inline std::string worker_label(std::size_t worker_slot) {
  return "gwatt_worker=\"" + std::to_string(worker_slot) + "\"";
}

}  // namespace gwatt::metrics
