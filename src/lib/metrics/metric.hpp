// One of a process's own metrics. It is never freed, so no handle can dangle.
#pragma once

#include <atomic>
#include <string_view>
#include <unordered_map>
#include <vector>
#include "lib/metrics/edge_search.hpp"
#include "lib/metrics/series.hpp"
#include "lib/metrics/series_index.hpp"

/// What C knows as an opaque type.
struct gwatt_metric {};

namespace gwatt::metrics {

struct Metric : gwatt_metric {
  explicit Metric(Definition given)
      : definition(std::move(given)), names(definition), edges(definition.edges) {}

  const Definition definition;
  const ExportedNames names;
  const EdgeSearch edges;
  SeriesIndex index;
  std::vector<Series*> series;  ///< In the order of their making, with the overflow once in use.
  std::unordered_map<std::string_view, Series*> by_escaped_labels;
  Series* overflow = nullptr;
  bool uses_overflow = false;
  std::atomic<bool> is_full = false;
  std::size_t handles = 0;
  bool is_replaced = false;

  Generation shared_in = 0;
  std::uint32_t number_in_file = 0;
};

}  // namespace gwatt::metrics
