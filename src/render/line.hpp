// Lines of text with colours. Nothing here writes to a terminal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app {

/// What the output device can show.
struct Display {
  std::size_t columns = 80;
  bool colour = false;
  bool unicode = true;

  [[nodiscard]] std::string_view pick(std::string_view fancy, std::string_view ascii) const {
    return unicode ? fancy : ascii;
  }
};

/// Tones use only the terminal's own palette, which its owner has fitted to the background.
enum class Tone : std::uint8_t { plain, faint, strong, good, warning, alarm, accent, selected };

enum class Align : std::uint8_t { left, right };

class Line {
 public:
  /// A stretch of one tone. It points into its line.
  struct Span {
    std::string_view text;
    Tone tone;
  };

  Line() = default;
  Line(std::string_view text, Tone tone = Tone::plain) { add(text, tone); }

  /// Control characters are spelled out here, so no text reaches a terminal as a command.
  Line& add(std::string_view text, Tone tone = Tone::plain);
  Line& add(const Line& other);

  /// Adds gwatt's own symbols, which need no escaping and whose width is known.
  Line& add_marks(std::string_view marks, std::size_t width, Tone tone);

  /// Adds spaces until the line is that wide.
  Line& pad_to(std::size_t columns);

  /// Adds the other line, cut or padded to exactly that many columns.
  Line& add_fitted(const Line& other, std::size_t columns, Align align, const Display& display);

  Line& set_tone(Tone tone);

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::vector<Span> spans() const;
  bool operator==(const Line&) const = default;

  /// Returns the line cut to `columns`, with an ellipsis if anything was cut.
  [[nodiscard]] Line clipped(std::size_t columns, const Display& display) const;

  /// Returns the line cut to the display's width, with its colours and a newline.
  [[nodiscard]] std::string render(const Display& display) const;

 private:
  // Each span is a control character that stands for its tone, and then its text, which has none.
  // Most cells are then short enough for a string to need no allocation.
  std::string bytes_;
  std::size_t width_ = 0;
  Tone last_tone_ = Tone::plain;
};

/// Breaks a text into pieces of at most `columns`, at spaces where it can. The last of `max_lines`
/// pieces takes all the rest.
std::vector<std::string> wrap(std::string_view text, std::size_t columns, std::size_t max_lines);

/// Puts each piece on a line of its own from column `indent` on. The first line begins with
/// `start`.
std::vector<Line> hanging(Line start, std::size_t indent, const std::vector<std::string>& pieces,
                          Tone tone = Tone::plain);

/// Wraps a text to the display, and lays it out as `hanging` does.
std::vector<Line> wrapped_lines(std::string_view text, Tone tone, const Display& display,
                                std::size_t max_lines, std::size_t indent = 0, Line start = {});

/// Adds the items side by side, on as many new lines as they need.
void flow(const std::vector<Line>& items, const Display& display, std::vector<Line>& lines);

std::string render(const std::vector<Line>& lines, const Display& display);

/// Renders the lines without cutting them to the display's width.
inline std::string render_uncut(const std::vector<Line>& lines, const Display& display) {
  return render(lines, {SIZE_MAX, display.colour, display.unicode});
}

}  // namespace gwatt::app
