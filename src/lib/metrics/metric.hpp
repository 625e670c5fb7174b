// The metrics that this process has declared, and their series. They are never freed, so no handle
// can dangle.
#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/metrics/definition.hpp"
#include "lib/metrics/edge_search.hpp"
#include "lib/metrics/pages.hpp"
#include "lib/metrics/series_index.hpp"

/// The C interface sees a metric as this opaque type.
struct gwatt_metric {};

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

struct Metric : gwatt_metric {
  explicit Metric(MetricDefinition given)
      : definition(std::move(given)), names(definition), edges(definition.edges) {}

  const MetricDefinition definition;
  const ExportedNames names;
  const EdgeSearch edges;
  SeriesIndex index;
  /// The series are in order of creation, and include the overflow series once that is used.
  std::vector<MetricSeries*> series;
  std::unordered_map<std::string_view, MetricSeries*> by_escaped_labels;
  MetricSeries* overflow = nullptr;
  bool uses_overflow = false;
  std::atomic<bool> is_full = false;
  std::size_t handles = 0;
  bool is_replaced = false;

  ForkGeneration shared_in = 0;
  std::uint32_t number_in_file = 0;
};

}  // namespace gwatt::metrics
