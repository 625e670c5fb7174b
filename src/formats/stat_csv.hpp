#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/smi_csv_columns.hpp"

namespace gwatt {

/// Turns the rows of `gwatt stat --csv` into the lines that `gwatt stat` would have printed.
class StatCsv {
 public:
  /// Absent unless most of the line's cells name fields, and one of them a reading.
  static std::optional<StatCsv> from_header(std::string_view line);

  /// Empty for a header, which counts from then on, and for what a shell leaves. Throws BadLine.
  std::string json_of(std::string_view line);

 private:
  struct Column {
    std::size_t position = 0;
    FieldInfo field;
    std::string unit;
  };

  void note_decimal_marks(const std::vector<std::string>& cells);
  Value read(const Column& column, std::string_view cell);
  [[nodiscard]] Reason why_empty(const std::vector<std::string>& cells) const;

  char separator_ = ',';
  std::set<char> decimal_marks_;  ///< Those that the rows so far have shown.
  std::size_t size_ = 0;
  std::vector<Column> columns_;
  Value last_time_;
};

}  // namespace gwatt
