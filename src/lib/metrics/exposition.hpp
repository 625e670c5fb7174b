// Formats the series of programs' metrics as Prometheus text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/metrics/atomic_words.hpp"
#include "lib/metrics/definition.hpp"

namespace gwatt::metrics {

/// These are the labels of the overflow series, which collects all series past a limit.
inline constexpr std::string_view overflow_labels = "gwatt_overflow=\"true\"";

std::string label_text(const ExportedNames& names, std::span<const std::string_view> values);

/// Returns the description, or the name if there is none, since promtool wants a help text.
std::string_view help_of(const MetricDefinition& definition);

/// Writes the lines of one metric's series.
class SeriesWriter {
 public:
  /// `out` must outlive this object.
  SeriesWriter(std::string& out, std::string name, const MetricDefinition& definition);

  /// `totals` has `total_count` words. `text` is the value of a string gauge.
  void write(std::string_view labels, std::span<const Word64> totals, std::string_view text);

 private:
  void write_histogram(std::string_view labels, std::span<const Word64> totals);

  std::string& out_;
  std::string name_;
  MetricKind kind_;
  std::vector<std::string> bucket_ends_;  ///< Each entry looks like `le="0.5"} `.
};

}  // namespace gwatt::metrics
