#pragma once

#include "views/layout/frame.hpp"

namespace gwatt::views::cluster {

/// From this rank on, a column is shown only if the others are whole.
inline constexpr int extra = 8;

struct SheetColumn {
  std::string_view heading;
  Align align;
  int rank;  ///< The highest are left out first.
  /// It has at least the first width, so that nothing jumps, and more than the second only if there
  /// is room to spare.
  std::size_t least, enough;
  std::optional<screen::Column> sorts = {};
};

/// Rows of cells, of which as many columns are shown as fit. An empty column takes no room.
struct Sheet {
  std::vector<SheetColumn> columns;
  std::vector<std::vector<Line>> rows;

  /// The headings and then the rows. With a view, they tell its order and answer to the mouse.
  [[nodiscard]] screen::Panel laid_out(const Display& display,
                                       const screen::View* view = nullptr) const;
};

}  // namespace gwatt::views::cluster
