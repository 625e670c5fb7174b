#include "pipeline/formats/io/terminal_screen.hpp"

#include <algorithm>
#include <utility>

#include "lib/text/strings.hpp"

namespace gwatt::app::logs {

std::size_t escape_length(std::string_view text) {
  constexpr std::size_t max_length = 256;
  const auto through = [&](std::size_t from, const auto& is_last) -> std::size_t {
    for (std::size_t at = from; at < text.size(); ++at) {
      if (is_last(text[at]) || at == max_length) return at + 1;
    }
    return 0;
  };
  if (text.starts_with("\x1b[")) return through(2, [](char byte) { return byte >= '@'; });
  if (text.starts_with("\x1b]"))
    return through(2, [](char byte) { return byte == '\a' || byte == '\\'; });
  return through(1, [](char byte) { return byte >= '0'; });
}

bool TerminalScreen::feed(std::string_view& text) {
  while (!text.empty() && !is_left_) {
    const char byte = text.front();
    text.remove_prefix(1);
    if (byte != '\x1b' && sequence_.empty()) {
      if (put(byte)) return true;
      continue;
    }
    sequence_ += byte;
    if (escape_length(sequence_) > 0 && apply(std::exchange(sequence_, {}))) return true;
  }
  return false;
}

bool TerminalScreen::end_frame() {
  if (!std::exchange(has_drawn_, false)) return false;
  frame_.clear();
  std::ranges::copy_if(lines_, std::back_inserter(frame_),
                       [](const auto& line) { return !line.empty(); });
  return true;
}

bool TerminalScreen::put(char byte) {
  constexpr std::size_t tab = 8;
  if (byte == '\n' && row_ + 1 == bottom_) {
    scroll(top_, 1, true);
    return move_to(row_, 0);
  }
  if (byte == '\n' || byte == '\r') return move_to(row_ + (byte == '\n' ? 1 : 0), 0);
  if (byte == '\b') return move_to(row_, std::max<std::size_t>(column_, 1) - 1);
  if (byte == '\t') return move_to(row_, (column_ / tab + 1) * tab);
  const auto code = static_cast<unsigned char>(byte);
  const bool continues_character = code >= 0x80 && code < 0xC0;
  if (code < ' ' || continues_character || column_ == max_columns) return false;
  last_drawn_ = code < 0x7F ? byte : '?';
  line_up_to_cursor().replace(column_++, 1, 1, last_drawn_);
  has_drawn_ = true;
  return false;
}

bool TerminalScreen::apply(std::string_view sequence) {
  if (sequence == "\x1b[?1049l" || sequence == "\x1b[?47l") {
    is_left_ = true;
    return end_frame();
  }
  if (sequence == "\x1bM" && row_ == top_) scroll(top_, 1, false);
  if (sequence == "\x1bM" && row_ != top_)
    return move_to(row_ - std::min<std::size_t>(1, row_), column_);
  if (!sequence.starts_with("\x1b[")) return false;
  const auto arguments = text::split(sequence.substr(2, sequence.size() - 3), ';');
  const auto argument = [&](std::size_t position, std::size_t usual) {
    const auto given = position < arguments.size()
                           ? text::parse_integer<std::size_t>(arguments[position])
                           : std::nullopt;
    return given > 0U ? std::min(given.value_or(0), max_columns) : usual;
  };
  const std::size_t count = argument(0, 1);
  switch (const char command = sequence.back()) {
    case 'H':
    case 'f': return move_to(count - 1, argument(1, 1) - 1);
    case 'd': return move_to(count - 1, column_);
    case 'G': return move_to(row_, count - 1);
    case 'A': return move_to(row_ - std::min(count, row_), column_);
    case 'B': return move_to(row_ + count, column_);
    case 'C': return move_to(row_, column_ + count);
    case 'D': return move_to(row_, column_ - std::min(count, column_));
    case 'r':
      bottom_ = std::min(argument(1, max_rows), max_rows);
      top_ = std::min(count, bottom_) - 1;
      return move_to(0, 0);
    case 'J': {
      const bool is_whole = argument(0, 0) >= 2;
      const bool ends_frame = is_whole && end_frame();
      edit('K', 0);
      for (std::size_t row = is_whole ? 0 : row_ + 1; row < max_rows; ++row) lines_[row].clear();
      return ends_frame;
    }
    default: edit(command, argument(0, 0)); return false;
  }
}

void TerminalScreen::edit(char command, std::size_t argument) {
  const std::size_t count = std::max<std::size_t>(argument, 1);
  switch (command) {
    case 'K':
      if (argument != 1) line_up_to_cursor().erase(column_);
      if (argument != 0) line_up_to_cursor().replace(0, column_ + 1, column_ + 1, ' ');
      break;
    case 'X': line_up_to_cursor().replace(column_, count, count, ' '); break;
    case 'P': line_up_to_cursor().erase(column_, count); break;
    case '@': line_up_to_cursor().insert(column_, count, ' '); break;
    case 'b':
      for (std::size_t i = 0; i < count; ++i) put(last_drawn_);
      break;
    case 'L':
    case 'M': scroll(row_, count, command == 'M'); break;
    case 'S':
    case 'T': scroll(top_, count, command == 'S'); break;
    default: return;
  }
  lines_[row_].resize(std::min(lines_[row_].size(), max_columns));
}

bool TerminalScreen::move_to(std::size_t row, std::size_t column) {
  column_ = std::min(column, max_columns);
  return std::exchange(row_, std::min(row, max_rows - 1)) > row && end_frame();
}

void TerminalScreen::scroll(std::size_t from_row, std::size_t count, bool is_upward) {
  if (from_row >= bottom_) return;
  const auto begin = lines_.begin() + static_cast<std::ptrdiff_t>(from_row);
  const auto end = lines_.begin() + static_cast<std::ptrdiff_t>(bottom_);
  const auto distance = std::min(static_cast<std::ptrdiff_t>(count), end - begin);
  std::fill_n(is_upward ? begin : end - distance, distance, "");
  std::rotate(begin, is_upward ? begin + distance : end - distance, end);
}

std::string& TerminalScreen::line_up_to_cursor() {
  std::string& line = lines_[row_];
  line.resize(std::max(line.size(), column_), ' ');
  return line;
}

}  // namespace gwatt::app::logs
