// Programs' metrics as Prometheus text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/metrics/definition.hpp"
#include "lib/metrics/words.hpp"

namespace gwatt::metrics {

/// Stands in place of the labels of the series that takes what is past a limit.
inline constexpr std::string_view overflow_labels = "gwatt_overflow=\"true\"";

std::string label_text(const ExportedNames& names, std::span<const std::string_view> values);

/// The description, or failing that the name: promtool wants some help.
std::string_view help_of(const Definition& definition);

/// Writes the lines of one metric's series.
class SeriesWriter {
 public:
  /// `out` must outlive this object.
  SeriesWriter(std::string& out, std::string name, const Definition& definition);

  /// `totals` has `total_count` words. `text` is a string gauge's value.
  void write(std::string_view labels, std::span<const Word> totals, std::string_view text);

 private:
  void write_histogram(std::string_view labels, std::span<const Word> totals);

  std::string& out_;
  std::string name_;
  Kind kind_;
  std::vector<std::string> bucket_ends_;  ///< Such as `le="0.5"} `.
};

}  // namespace gwatt::metrics
