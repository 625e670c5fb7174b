#include "features/top/draw/charts.hpp"

#include <algorithm>
#include <array>

#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

constexpr int absent = -1;

// From 0 for nothing to `levels` for the top. Anything above nothing is at least 1.
int level_of(std::optional<double> reading, double top, int levels) {
  if (!reading) return absent;
  if (*reading <= 0 || top <= 0) return 0;
  return static_cast<int>(std::clamp<double>(std::round(*reading / top * levels), 1, levels));
}

// A sparkline never uses the full block, or the rows of busy GPUs would merge.
Line sparkline(const TrendChart& chart, const Display& display) {
  constexpr std::array<std::string_view, 8> blocks{"▁", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
  constexpr std::array<std::string_view, 8> signs{"_", ".", ".", ":", "-", "=", "*", "#"};
  Line line;
  for (std::size_t steps = chart.width; steps-- > 0;) {
    const int level = level_of(chart.trend->ago(steps), chart.top, 7);
    const std::string_view mark =
        level == absent ? " "
                        : (display.unicode ? blocks : signs).at(static_cast<std::size_t>(level));
    line.add_marks(mark, 1, level == 0 ? Tone::faint : chart.tone);
  }
  return line;
}

// A braille cell is two readings wide and four dots high.
void append_dots(std::string& text, int left, int right) {
  constexpr std::array<char32_t, 5> left_dots{0, 0x40, 0x44, 0x46, 0x47};
  constexpr std::array<char32_t, 5> right_dots{0, 0x80, 0xA0, 0xB0, 0xB8};
  const auto filled = [](int dots) { return static_cast<std::size_t>(std::clamp(dots, 0, 4)); };
  const char32_t dots = left_dots.at(filled(left)) | right_dots.at(filled(right));
  text::append_utf8(text, dots == 0 ? U' ' : 0x2800 + dots);
}

}  // namespace

std::size_t TrendChart::readings(const Display& display) const {
  return display.unicode && height > 1 ? 2 * width : width;
}

std::vector<Line> TrendChart::lines(const Display& display) const {
  if (height == 1) return {sparkline(*this, display)};
  const int rows = static_cast<int>(height);
  std::vector<int> levels;
  levels.reserve(readings(display));
  for (std::size_t steps = readings(display); steps-- > 0;) {
    const int level = level_of(trend->ago(steps), top, 4 * rows);
    levels.push_back(level == 0 ? 1 : level);  // One dot tells 0 from no reading.
  }
  std::vector<Line> drawn;
  for (int floor = 4 * (rows - 1); floor >= 0; floor -= 4) {
    std::string text;
    text.reserve(3 * width);
    for (std::size_t column = 0; column < width; ++column) {
      if (display.unicode) {
        append_dots(text, levels[2 * column] - floor, levels[2 * column + 1] - floor);
      } else {
        text += std::string_view(" _.:#").at(
            static_cast<std::size_t>(std::clamp(levels[column] - floor, 0, 4)));
      }
    }
    drawn.emplace_back().add_marks(text, width, tone);
  }
  return drawn;
}

Line rule(std::string_view caption, std::size_t width, const Display& display) {
  const std::string_view dash = display.pick("─", "-");
  const std::size_t needed = caption.empty() ? 0 : text::width(caption) + 3;
  const bool fits = needed > 0 && needed < width;
  std::string text;
  for (std::size_t column = fits ? needed : 0; column < width; ++column) text += dash;
  if (fits) text.append(" ").append(caption).append(" ").append(dash);
  Line line;
  line.add_marks(text, width, Tone::faint);
  return line;
}

}  // namespace gwatt::app
