// A drawn frame: its lines, and which places on it answer to the mouse.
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
  /// Places the other panel to the right, from that column on.
  void add_beside(const Panel& other, std::size_t column);
  /// Keeps `count` lines from `first` on, or fewer if there are no more.
  void crop(std::size_t first, std::size_t count);
};

struct Frame : Panel {
  std::vector<Selectable>
      items;  ///< In the order in which the cursor visits them; GPUs or hosts first.
  std::vector<ListColumn> columns;   ///< The columns that could be shown.
  std::size_t page_rows = 1;         ///< How far a page key moves.
  std::size_t hosts_per_column = 0;  ///< 0 unless the hosts are in several columns.
  ViewState::Scroll scroll;
};

/// The difference, or 0 where that would be negative.
inline std::size_t saturating_minus(std::size_t rows, std::size_t taken) {
  return rows - std::min(rows, taken);
}

}  // namespace gwatt::app
