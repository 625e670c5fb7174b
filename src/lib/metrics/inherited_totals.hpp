// Preserves a dead worker's totals when a new worker takes over its slot.
#pragma once

#include <vector>

#include "lib/metrics/metric_table.hpp"
#include "lib/metrics/worker_file_writer.hpp"

namespace gwatt::metrics {

/// Writes a dead worker's counters and samplers into its successor's file. Labels that differ by
/// worker, such as a PID, would make that file grow without end, so series past a limit are added
/// to their metric's overflow series. The oldest series are kept.
void inherit_totals(const std::vector<MetricTable>& tables, WorkerFileWriter& writer);

}  // namespace gwatt::metrics
