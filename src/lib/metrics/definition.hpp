// A metric's kind, name, labels and buckets, with their limits and their Prometheus names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gwatt/gwatt.h"

namespace gwatt::metrics {

/// The numbers are part of the shared files' format and of the C interface.
enum class MetricKind : std::uint8_t {
  counter,
  int_gauge,
  bool_gauge,
  gauge,
  string_gauge,
  sampler
};

/// Returns whether the values of a job's workers are summed, and outlast the workers.
constexpr bool is_cumulative(MetricKind kind) {
  return kind == MetricKind::counter || kind == MetricKind::sampler;
}

inline constexpr std::size_t default_max_series = 10'000;
inline constexpr std::size_t max_series_limit = 1'000'000;
inline constexpr std::size_t max_edges = GWATT_MOST_EDGES;
inline constexpr std::size_t max_name_size = 1024;
inline constexpr std::size_t max_description_size = 4096;
/// This limits all label names of a metric together, and all label values of a series together.
/// Each name or value counts 4 extra bytes.
inline constexpr std::size_t max_label_bytes = 16384;

/// A metric as the program declared it, with the names in the program's own spelling.
struct MetricDefinition {
  MetricKind kind = MetricKind::counter;
  std::string name;
  std::string description;
  std::vector<std::string> labels;
  /// A sampler's bucket edges are finite and rising, and omit the end of the last bucket.
  std::vector<double> edges;
  std::size_t max_series = default_max_series;

  /// Throws Error unless the definition is within the limits above.
  void check() const;

  /// Returns a phrase such as `the counter "/train/steps" with labels (phase)`.
  [[nodiscard]] std::string describe() const;
};

/// Returns whether two metrics of the same name may share their values.
bool same_shape(const MetricDefinition& first, const MetricDefinition& second);

/// The names of a metric and its labels in Prometheus text.
struct ExportedNames {
  explicit ExportedNames(const MetricDefinition& definition);

  std::string metric;
  std::string_view type;
  std::vector<std::string> labels;
};

/// Returns every series name that a family of this name and type puts into the text.
std::vector<std::string> exported_series_names(const std::string& metric, std::string_view type);

}  // namespace gwatt::metrics
