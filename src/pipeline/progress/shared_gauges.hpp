// Converts the gauges that a program shares through the metrics library.
#pragma once

#include "lib/metrics/jobs.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

/// REQUIRES: the metric is a gauge of some kind.
inline GaugeReading gauge_of(const metrics::JobMetrics& job,
                             const metrics::MetricDefinition& definition,
                             const metrics::SeriesRow& row) {
  GaugeReading gauge{definition.name + (row.labels.empty() ? "" : "{" + row.labels + "}"),
                     row.text};
  if (const auto worker = job.workers.find(row.worker_slot.value_or(0));
      worker != job.workers.end()) {
    gauge.pid = static_cast<unsigned>(worker->second.process.pid);
  }
  if (definition.kind == metrics::MetricKind::string_gauge) return gauge;
  const metrics::Word64 word = row.totals.front();
  if (definition.kind == metrics::MetricKind::bool_gauge) {
    gauge.value = std::string(word != 0 ? "true" : "false");
  } else {
    gauge.value = definition.kind == metrics::MetricKind::gauge
                      ? metrics::as_double(word)
                      : static_cast<double>(static_cast<std::int64_t>(word));
  }
  return gauge;
}

}  // namespace gwatt::app
