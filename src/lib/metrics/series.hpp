// One series of a metric that this process has declared. It is never freed, so no handle can
// dangle.
#pragma once

#include <atomic>
#include <string>

#include "gwatt/gwatt.h"
#include "lib/metrics/definition.hpp"
#include "lib/metrics/pages.hpp"

namespace gwatt::metrics {

struct Metric;

/// Counts the forks that led to this process. A child must share again what its parent has shared.
using ForkGeneration = std::uint32_t;

struct MetricSeries : gwatt_cell {
  MetricKind kind = MetricKind::counter;
  bool is_overflow = false;
  /// True if an earlier series has the same label text, in whose line this one is counted.
  bool is_duplicate = false;
  MetricSeries* next_duplicate = nullptr;
  std::string labels;  ///< The labels are formatted as in Prometheus text.
  std::string values;  ///< The label values are packed by `pack_text`.
  Metric* metric = nullptr;

  std::atomic<ForkGeneration> shared_in = 0;
  /// The pointer is valid only in the generation `shared_in`, and may be null.
  std::atomic<Word64*> shared_gauge = nullptr;
  std::atomic<Word64> gauge = 0;
  /// True for a gauge that was restarted and has not been set since.
  std::atomic<bool> reads_as_new = false;
  std::string text;  ///< This is the value of a string gauge.
};

}  // namespace gwatt::metrics
