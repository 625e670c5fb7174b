// Metrics as read from the shared files.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/metrics/definition.hpp"
#include "lib/metrics/words.hpp"

namespace gwatt::metrics {

struct Row {
  std::string values;  ///< The label values, packed.
  bool is_overflow = false;
  std::string labels;  ///< As in the text.
  /// Prometheus minds neither the labels' order nor empty ones. Absent if that changes nothing.
  std::optional<std::string> sorted_labels;
  std::vector<Word> totals;
  std::string text;  ///< A string gauge's value.

  /// No two rows of a table have the same.
  [[nodiscard]] std::string_view identity() const {
    return sorted_labels ? *sorted_labels : labels;
  }

  /// About the bytes that it takes in memory.
  [[nodiscard]] std::size_t weight() const;
};

/// One metric's series.
class Table {
 public:
  explicit Table(Definition definition);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  Table(Table&&) = default;  // NOLINT(performance-noexcept-move-constructor): a deque's is not.
  Table& operator=(Table&&) = default;
  ~Table() = default;

  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] const ExportedNames& names() const { return names_; }
  /// In the order in which they were first added.
  [[nodiscard]] const std::deque<Row>& rows() const { return rows_; }

  [[nodiscard]] bool has(const Row& row) const { return by_identity_.contains(row.identity()); }

  /// A row with a value for each label, and no totals yet.
  [[nodiscard]] Row labelled_row(std::span<const std::string_view> values) const;

  /// Takes over the description of a later definition, and its limit if that is higher.
  void follow(const Definition& later);

  /// Adds to the row with the same labels, if there is one. A gauge's row replaces it.
  void add(Row row);

 private:
  Definition definition_;
  ExportedNames names_;
  std::vector<std::size_t> labels_by_name_;
  std::deque<Row> rows_;
  std::unordered_map<std::string_view, Row*> by_identity_;
};

}  // namespace gwatt::metrics
