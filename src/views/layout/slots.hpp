#pragma once

#include <algorithm>
#include <vector>

#include "views/styled.hpp"

namespace gwatt::views::screen {

/// Shares a line's width among columns, in the order in which they ask.
template <class Id>
class Slots {
 public:
  Slots(std::size_t count, std::size_t room) : widths_(count), room_(room + gap) {}

  /// Widens a column to `width` if there is room for all of that, and tells whether it now has it.
  bool ask(Id id, std::size_t width) {
    std::size_t& own = widths_.at(static_cast<std::size_t>(id));
    if (width <= own) return true;
    const std::size_t cost = width - own + (own == 0 ? gap : 0);
    if (cost > room_) return false;
    room_ -= cost;
    own = width;
    return true;
  }

  /// Widens a column that is shown by what is left, up to `width`.
  void stretch(Id id, std::size_t width) {
    if (has(id)) ask(id, std::min(width, (*this)[id] + room_));
  }

  /// Puts one more space between the columns, if that leaves `spare`.
  void loosen(std::size_t spare) {
    const auto shown = static_cast<std::size_t>(std::ranges::count_if(widths_, std::identity()));
    if (room_ < shown + spare) return;
    room_ -= shown;
    spacing_ = 2 * gap;
  }

  [[nodiscard]] std::size_t operator[](Id id) const {
    return widths_.at(static_cast<std::size_t>(id));
  }
  [[nodiscard]] bool has(Id id) const { return (*this)[id] > 0; }
  [[nodiscard]] std::size_t left() const { return room_; }

  [[nodiscard]] std::size_t start_of(Id id) const {
    std::size_t start = 0;
    for (std::size_t i = 0; i < static_cast<std::size_t>(id); ++i) {
      if (widths_[i] > 0) start += widths_[i] + spacing_;
    }
    return start;
  }

  /// The columns must come from left to right. One that is not shown is skipped.
  void put(Line& line, Id id, const Line& cell, Align align, const Display& display) const {
    if (has(id)) line.pad_to(start_of(id)).add_fitted(cell, (*this)[id], align, display);
  }

 private:
  static constexpr std::size_t gap = 1;

  std::vector<std::size_t> widths_;
  std::size_t room_;
  std::size_t spacing_ = gap;
};

}  // namespace gwatt::views::screen
