// Explains a CSV whose columns have no names that gwatt knows, and suggests some.
#pragma once

#include <string_view>

#include "pipeline/formats/io/split.hpp"
#include "pipeline/formats/log_options.hpp"

namespace gwatt::app::logs {

class MissingHeader {
 public:
  explicit MissingHeader(const LogOptions& options) : options_(&options) {}

  /// Takes a line at which no format begins.
  void add(std::string_view line, std::size_t number);

  /// Returns the cause and the remedy, or nothing if the lines were no table of numbers.
  [[nodiscard]] std::string advice() const;
  [[nodiscard]] std::size_t line_number() const { return line_number_; }

 private:
  const LogOptions* options_;
  Cells first_row_;
  std::size_t line_number_ = 0;
  std::size_t rows_ = 0, other_lines_ = 0, cells_above_ = 0;
  bool has_own_header_ = false, is_too_wide_ = false;
};

/// Returns a list for --columns, with `-` where a cell's form does not tell its column.
std::string guess_columns(const Cells& row);

}  // namespace gwatt::app::logs
