#include "features/top/terminal/frame_encoder.hpp"

#include <cwchar>
#include <optional>
#include <utility>

#include "lib/text/unicode.hpp"

namespace gwatt::app {

std::string FrameEncoder::changes_to(const std::vector<Line>& lines) {
  bytes_.clear();
  rows_.resize(lines.size());
  for (std::size_t number = 0; number < lines.size(); ++number) {
    if (lines[number] == rows_[number].line) continue;
    ShownRow row = row_of(lines[number]);
    write_row(number, row, rows_[number]);
    rows_[number] = std::move(row);
  }
  set_tone(Tone::plain);
  return bytes_.empty() ? "" : bytes_ + "\x1b[H";
}

FrameEncoder::ShownRow FrameEncoder::row_of(const Line& line) const {
  ShownRow row{line, {}};
  row.cells.reserve(line.width());
  for (auto [rest, tone] : line.spans()) {
    while (!rest.empty()) {
      const std::string_view before = rest;
      const char32_t character = text::take_character(rest);
      const bool is_braille = character >= 0x2800 && character <= 0x28FF;
      const int width = character < 0x80 ? 1
                        : !has_unicode_  ? -1
                        : is_braille     ? 1
                                         : wcwidth(static_cast<wchar_t>(character));
      if (width < 0) {
        row.cells.insert(row.cells.end(),
                         text::width(before.substr(0, before.size() - rest.size())), {U'?', tone});
      } else {
        row.cells.push_back({character, tone});
        row.is_aligned = row.is_aligned && width == 1;
      }
    }
  }
  return row;
}

// A row with wide or combining characters is written whole. Of any other, only the changed cells.
void FrameEncoder::write_row(std::size_t number, const ShownRow& row, const ShownRow& old) {
  const bool is_whole = !row.is_aligned || !old.is_aligned;
  std::optional<std::size_t> cursor;
  const auto move_to = [&](std::size_t column) {
    if (!cursor) {
      bytes_.append("\x1b[")
          .append(std::to_string(number + 1))
          .append(";")
          .append(std::to_string(column + 1)) += 'H';
    } else if (column > *cursor) {
      bytes_.append("\x1b[").append(std::to_string(column - *cursor)) += 'C';
    }
  };
  const auto erase_from = [&](std::size_t column) {
    move_to(column);
    set_tone(Tone::plain);
    bytes_ += "\x1b[K";
    cursor = column;
  };
  if (is_whole) erase_from(0);
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const Cell& cell = row.cells[column];
    if (!is_whole && cell == (column < old.cells.size() ? old.cells[column] : Cell())) continue;
    move_to(column);
    set_tone(cell.tone);
    text::append_utf8(bytes_, cell.character);
    cursor = column + 1;
  }
  if (!is_whole && row.cells.size() < old.cells.size()) erase_from(row.cells.size());
}

void FrameEncoder::set_tone(Tone tone) {
  if (std::exchange(tone_, tone) != tone) bytes_ += tones_.at(static_cast<std::size_t>(tone));
}

}  // namespace gwatt::app
