#pragma once

#include <variant>
#include <vector>

#include <algorithm>

#include "features/top/state/scene.hpp"

namespace gwatt::app {

/// A place that answers to the mouse: an item, a heading, or the hint for a key.
struct Region {
  std::size_t row, column, height, width;
  std::variant<Selectable, ListColumn, char32_t> target;
};

struct Panel {
  std::vector<Line> lines;
  std::vector<Region> regions;

  void add_below(Panel other);
  /// The other begins at that column.
  void add_beside(const Panel& other, std::size_t column);
  /// Keeps `count` lines from `first` on, or fewer if there are no more.
  void crop(std::size_t first, std::size_t count);
};

struct Frame : Panel {
  std::vector<Selectable>
      items;  ///< In the order in which the cursor visits them; GPUs or hosts first.
  std::vector<ListColumn> columns;  ///< Those that could be shown.
  std::size_t page_rows = 1;        ///< How far a page key moves.
  std::size_t hosts_a_column = 0;   ///< 0 unless they are in several.
  ViewState::Scroll scroll;
};

/// What is left of so many rows, and never below 0.
inline std::size_t less(std::size_t rows, std::size_t taken) {
  return rows - std::min(rows, taken);
}

}  // namespace gwatt::app
