#include "lib/metrics/definition.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "lib/model/error.hpp"
#include "lib/text/prometheus.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::metrics {
namespace {

struct MetricKindInfo {
  std::string_view name;
  std::string_view type;
  std::string_view suffix;
};

// The rows are in the order of MetricKind.
constexpr std::array<MetricKindInfo, 6> kind_table{{
    {"counter", "counter", "_total"},
    {"int gauge", "gauge", ""},
    {"bool gauge", "gauge", ""},
    {"gauge", "gauge", ""},
    {"string gauge", "gauge", "_info"},
    {"sampler", "histogram", ""},
}};

const MetricKindInfo& info_of(MetricKind kind) {
  return kind_table.at(static_cast<std::size_t>(kind));
}

// A program's metrics and labels must not be mistaken for gwatt's own.
bool is_gwatt_name(std::string_view name) { return name == "gwatt" || name.starts_with("gwatt_"); }

bool is_reserved_label(std::string_view name, MetricKind kind) {
  return is_gwatt_name(name) || name.starts_with("__") || name == "le" || name == "quantile" ||
         name == "job" || name == "instance" ||
         (kind == MetricKind::string_gauge && name == "value");
}

}  // namespace

void MetricDefinition::check() const {
  const auto require = [&](bool holds, const std::string& rule) {
    if (!holds) throw Error(Failure::usage, "metric \"" + name.substr(0, 80) + "\": " + rule);
  };
  const auto at_most = [](std::size_t limit) { return " at most " + std::to_string(limit); };
  require(static_cast<std::size_t>(kind) < kind_table.size(), "its kind is none of the six");
  require(name.size() <= max_name_size, "a name may have" + at_most(max_name_size) + " bytes");
  require(description.size() <= max_description_size,
          "a description may have" + at_most(max_description_size) + " bytes");
  std::size_t label_bytes = 0;
  for (const std::string& label : labels) label_bytes += 4 + label.size();
  require(label_bytes <= max_label_bytes, "its label names may have" + at_most(max_label_bytes) +
                                              " bytes, counting 4 more for each");
  require(max_series >= 1 && max_series <= max_series_limit,
          "max_series must be at least 1 and" + at_most(max_series_limit));
  require(kind == MetricKind::sampler || edges.empty(), "only a sampler has bucket edges");
  require(edges.size() <= max_edges, "a sampler may have" + at_most(max_edges) + " edges");
  require(std::ranges::all_of(edges, [](double edge) { return std::isfinite(edge); }) &&
              std::ranges::adjacent_find(edges, std::greater_equal()) == edges.end(),
          "each bucket edge must be finite, and above the one before");
}

std::string MetricDefinition::describe() const {
  std::string words = "the " + std::string(info_of(kind).name) + " \"" + name + "\"";
  words += labels.empty() ? " without labels" : " with labels (" + text::join(labels, ", ") + ")";
  if (edges.empty()) return words;
  return words + " and " + std::to_string(edges.size()) + " edges from " +
         text::prometheus_number(edges.front()) + " to " + text::prometheus_number(edges.back());
}

bool same_shape(const MetricDefinition& first, const MetricDefinition& second) {
  return first.kind == second.kind && first.labels == second.labels && first.edges == second.edges;
}

ExportedNames::ExportedNames(const MetricDefinition& definition)
    : type(info_of(definition.kind).type) {
  const std::string_view name = definition.name;
  metric = text::prometheus_name(name.substr(name.starts_with('/') ? 1 : 0));
  if (is_gwatt_name(metric)) metric.insert(0, "exported_");
  const std::string_view suffix = info_of(definition.kind).suffix;
  if (metric == suffix) metric.insert(0, "unnamed");
  if (!metric.ends_with(suffix)) metric += suffix;

  std::set<std::string> used;
  for (const std::string& label : definition.labels) {
    std::string legal = text::prometheus_name(label);
    if (is_reserved_label(legal, definition.kind)) legal.insert(0, "exported_");
    while (!used.insert(legal).second) {
      legal.append(legal.ends_with('_') ? "" : "_").append(std::to_string(labels.size() + 1));
    }
    labels.push_back(std::move(legal));
  }
}

std::vector<std::string> exported_series_names(const std::string& metric, std::string_view type) {
  if (type != "histogram") return {metric};
  return {metric, metric + "_bucket", metric + "_sum", metric + "_count"};
}

}  // namespace gwatt::metrics
