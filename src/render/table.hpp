// The one table for terminals: headings, and rows of cells below them.
#pragma once

#include <optional>

#include "render/column_layout.hpp"

namespace gwatt::app {

struct TableColumn {
  /// From this rank on, a column is shown only if the others are whole.
  static constexpr int extra = 8;

  std::string heading;
  Align align = Align::left;

  // These count only for `Table::fit`.
  int rank = 0;                 ///< The highest ranks are left out first.
  std::size_t min_width = 0;    ///< A minimum keeps the column from jumping as its numbers change.
  std::size_t usual_width = 0;  ///< The column gets more than this only if there is room to spare.
};

struct Table {
  std::vector<TableColumn> columns;
  /// In a row that has fewer cells than there are columns, the last cell runs on freely.
  std::vector<std::vector<Line>> rows = {};

  /// Makes every column as wide as its heading and its widest cell, however wide the table gets.
  [[nodiscard]] ColumnLayout whole(std::size_t gap = 2) const;

  /// Fits as many columns into that width as it can, by their ranks. A column without cells is left
  /// out.
  [[nodiscard]] ColumnLayout fit(std::size_t width) const;

  /// Returns the headings, and then the rows. The heading of the column `marked` stands out.
  [[nodiscard]] std::vector<Line> lines(const ColumnLayout& layout, const Display& display = {},
                                        std::optional<std::size_t> marked = {}) const;
  [[nodiscard]] std::vector<Line> lines() const { return lines(whole()); }

 private:
  [[nodiscard]] std::size_t widest_cell(std::size_t column) const;
};

}  // namespace gwatt::app
