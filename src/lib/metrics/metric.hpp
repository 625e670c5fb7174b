// A metric that this process has declared. It is never freed, so no handle can dangle.
#pragma once

#include <atomic>
#include <string_view>
#include <unordered_map>
#include <vector>
#include "lib/metrics/edge_search.hpp"
#include "lib/metrics/series.hpp"
#include "lib/metrics/series_index.hpp"

/// The C interface sees a metric as this opaque type.
struct gwatt_metric {};

namespace gwatt::metrics {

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
