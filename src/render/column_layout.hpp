// Fits columns into the width of a line, for every table and panel.
#pragma once

#include <algorithm>
#include <functional>

#include "render/line.hpp"

namespace gwatt::app {

/// Shares a line's width among columns, first come, first served. A column is named by its
/// position, as a number or an enumerator. A column without width takes no room.
class ColumnLayout {
 public:
  /// No table can fill this much room.
  static constexpr std::size_t unlimited = SIZE_MAX / 2;

  ColumnLayout(std::size_t count, std::size_t room, std::size_t gap = 1)
      : widths_(count), room_(room + gap), gap_(gap) {}

  /// Widens a column to `width` if there is room for all of that. Returns whether it is now that
  /// wide.
  bool reserve(auto column, std::size_t width) {
    std::size_t& own = widths_.at(static_cast<std::size_t>(column));
    if (width <= own) return true;
    const std::size_t cost = width - own + (own == 0 ? gap_ : 0);
    if (cost > room_) return false;
    room_ -= cost;
    own = width;
    return true;
  }

  /// Widens a visible column with the room that is left, up to `width`.
  void grow(auto column, std::size_t width) {
    if (has(column)) reserve(column, std::min(width, (*this)[column] + room_));
  }

  /// Puts one more space between the columns, if that leaves `spare` cells free.
  void widen_gaps(std::size_t spare) {
    const auto shown = static_cast<std::size_t>(std::ranges::count_if(widths_, std::identity()));
    if (room_ < shown + spare) return;
    room_ -= shown;
    ++extra_gap_;
  }

  [[nodiscard]] std::size_t operator[](auto column) const {
    return widths_.at(static_cast<std::size_t>(column));
  }
  [[nodiscard]] bool has(auto column) const { return (*this)[column] > 0; }
  [[nodiscard]] std::size_t left() const { return room_; }
  [[nodiscard]] std::size_t width() const {
    return std::max(start_of(widths_.size()), gap_) - gap_;
  }

  [[nodiscard]] std::size_t start_of(auto column) const {
    std::size_t start = 0;
    for (std::size_t i = 0; i < static_cast<std::size_t>(column); ++i) {
      if (widths_[i] > 0) start += widths_[i] + gap_ + extra_gap_;
    }
    return start;
  }

  /// Adds a cell to a line, cut to its column. REQUIRES: the columns come from left to right.
  void put(Line& line, auto column, const Line& cell, Align align, const Display& display) const {
    const std::size_t width = (*this)[column];
    if (width == 0 || cell.width() == 0) return;
    if (cell.width() > width) {
      line.pad_to(start_of(column)).add(cell.clipped(width, display));
    } else {
      line.pad_to(start_of(column) + (align == Align::right ? width - cell.width() : 0)).add(cell);
    }
  }

 private:
  std::vector<std::size_t> widths_;
  std::size_t room_;
  std::size_t gap_, extra_gap_ = 0;
};

}  // namespace gwatt::app
