// Holds the series of one metric as they were read from the shared files.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/metrics/atomic_words.hpp"
#include "lib/metrics/definition.hpp"

namespace gwatt::metrics {

struct SeriesRow {
  std::string values;  ///< The label values are packed by `pack_text`.
  bool is_overflow = false;
  std::string labels;                      ///< The labels are formatted as in Prometheus text.
  std::optional<std::size_t> worker_slot;  ///< In a job's table, this is whose gauge the row is.
  /// The labels sorted and without empty ones, since Prometheus ignores both differences, and then
  /// the worker's label. It is absent if it would equal `labels`.
  std::optional<std::string> sorted_labels;
  std::vector<Word64> totals;
  std::string text;  ///< This is the value of a string gauge.

  /// Returns the key that is unique among the rows of a table.
  [[nodiscard]] std::string_view identity() const {
    return sorted_labels ? *sorted_labels : labels;
  }

  /// Estimates the bytes that the row takes in memory.
  [[nodiscard]] std::size_t memory_size() const;
};

class MetricTable {
 public:
  explicit MetricTable(MetricDefinition definition);
  // A table cannot be copied, since `by_identity_` points into `rows_`.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): a deque's is not.
  MetricTable(MetricTable&&) = default;
  MetricTable& operator=(MetricTable&&) = default;

  [[nodiscard]] const MetricDefinition& definition() const { return definition_; }
  [[nodiscard]] const ExportedNames& names() const { return names_; }
  /// The rows are in the order in which they were first added.
  [[nodiscard]] const std::deque<SeriesRow>& rows() const { return rows_; }

  [[nodiscard]] bool has(const SeriesRow& row) const {
    return by_identity_.contains(row.identity());
  }

  /// Returns a row without totals. `values` has one value for each label.
  [[nodiscard]] SeriesRow labelled_row(std::span<const std::string_view> values) const;

  /// Takes over the description of a later definition, and its limit if that is higher.
  void update_definition(const MetricDefinition& later);

  /// Adds the row, or merges it into the row with the same labels. Totals are summed, and a gauge's
  /// value is replaced.
  void add(SeriesRow row);

 private:
  MetricDefinition definition_;
  ExportedNames names_;
  std::vector<std::size_t> labels_by_name_;
  std::deque<SeriesRow> rows_;
  std::unordered_map<std::string_view, SeriesRow*> by_identity_;
};

}  // namespace gwatt::metrics
