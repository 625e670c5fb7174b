// Turns frames into the bytes that a terminal needs to show them. ncurses would compare each cell
// again and plan each move of the cursor, which costs as much as drawing the frame.
#pragma once

#include <array>

#include "render/line.hpp"

namespace gwatt::app {

/// The escape sequence that begins each Tone, in that type's order, whatever tone came before.
using ToneSequences = std::array<std::string, 8>;

class FrameEncoder {
 public:
  FrameEncoder() = default;
  FrameEncoder(ToneSequences tones, bool has_unicode)
      : tones_(std::move(tones)), has_unicode_(has_unicode) {}

  /// Returns what changes the last frame into this one. It leaves the cursor at home, in the plain
  /// tone.
  std::string changes_to(const std::vector<Line>& lines);

  /// For a screen that has been cleared.
  void forget_screen() { rows_.clear(); }

 private:
  struct Cell {
    char32_t character = U' ';
    Tone tone = Tone::plain;
    bool operator==(const Cell&) const = default;
  };

  struct ShownRow {
    Line line;
    std::vector<Cell> cells;  ///< One for each character.
    bool is_aligned = true;   ///< Whether each character takes one column.
  };

  [[nodiscard]] ShownRow row_of(const Line& line) const;
  void write_row(std::size_t number, const ShownRow& row, const ShownRow& old);
  void set_tone(Tone tone);

  ToneSequences tones_;
  bool has_unicode_ = false;
  std::vector<ShownRow> rows_;
  std::string bytes_;
  Tone tone_ = Tone::plain;
};

}  // namespace gwatt::app
