// Replays what a full-screen program such as `watch` wrote to a terminal. After its first screen it
// writes only the characters that change, so its output cannot be read without this.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app::logs {

/// Returns the length of the escape sequence at the start of `text`, or 0 if that is incomplete.
/// REQUIRES: `text` starts with ESC.
std::size_t escape_length(std::string_view text);

/// Has the part of an xterm that ncurses uses. Characters outside ASCII become `?`.
class TerminalScreen {
 public:
  static constexpr std::size_t max_rows = 300, max_columns = 400;

  /// Consumes `text` up to the end of a frame, and returns whether it found one. A frame ends where
  /// the cursor goes back up, or the screen is cleared or left.
  bool feed(std::string_view& text);

  /// Ends the frame at the end of the input, and returns whether anything had been drawn.
  bool end_frame();

  /// Returns the lines of the frame that ended last.
  [[nodiscard]] const std::vector<std::string>& frame() const { return frame_; }

  /// Returns whether the program has gone back to the shell's screen.
  [[nodiscard]] bool is_left() const { return is_left_; }

 private:
  bool put(char byte);
  bool apply(std::string_view sequence);
  void edit(char command, std::size_t argument);
  bool move_to(std::size_t row, std::size_t column);
  void scroll(std::size_t from_row, std::size_t count, bool is_upward);
  std::string& line_up_to_cursor();

  std::vector<std::string> lines_{max_rows}, frame_;
  std::string sequence_;  ///< This escape sequence is still incomplete.
  std::size_t row_ = 0, column_ = 0;
  std::size_t top_ = 0, bottom_ = max_rows;  ///< These rows scroll.
  char last_drawn_ = ' ';
  bool has_drawn_ = false, is_left_ = false;
};

}  // namespace gwatt::app::logs
