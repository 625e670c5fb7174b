#include "render/line.hpp"

#include <array>
#include <utility>

#include "lib/model/generic.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

bool is_tone(char byte) {
  return static_cast<unsigned char>(byte) <= static_cast<unsigned char>(Tone::selected);
}

// The terminal's SGR parameters, in the order of Tone.
constexpr std::array<std::string_view, 8> tone_codes{"", "2", "1", "32", "33", "1;31", "36", "7"};

}  // namespace

Line& Line::add_marks(std::string_view marks, std::size_t width, Tone tone) {
  width_ += width;
  if (marks.empty()) return *this;
  if (std::exchange(last_tone_, tone) != tone || bytes_.empty()) bytes_ += static_cast<char>(tone);
  bytes_ += marks;
  return *this;
}

std::vector<Line::Span> Line::spans() const {
  std::vector<Span> spans;
  spans.reserve(static_cast<std::size_t>(std::ranges::count_if(bytes_, is_tone)));
  for (auto start = bytes_.begin(); start != bytes_.end();) {
    const auto end = std::find_if(start + 1, bytes_.end(), is_tone);
    spans.push_back({{start + 1, end}, static_cast<Tone>(*start)});
    start = end;
  }
  return spans;
}

Line& Line::add(std::string_view text, Tone tone) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) {
    return add_marks(text, text.size(), tone);
  }
  const std::string shown = text::printable(text);
  return add_marks(shown, text::width(shown), tone);
}

Line& Line::add(const Line& other) {
  if (other.bytes_.empty()) return *this;
  add_marks(std::string_view(other.bytes_).substr(1), other.width_,
            static_cast<Tone>(other.bytes_[0]));
  last_tone_ = other.last_tone_;
  return *this;
}

Line& Line::pad_to(std::size_t columns) {
  if (columns <= width_) return *this;
  const std::size_t count = columns - width_;
  add_marks(" ", count, Tone::plain).bytes_.append(count - 1, ' ');
  return *this;
}

Line& Line::add_fitted(const Line& other, std::size_t columns, Align align,
                       const Display& display) {
  const std::size_t end = width_ + columns;
  if (other.width_ > columns) return add(other.clipped(columns, display)).pad_to(end);
  return pad_to(align == Align::right ? end - other.width_ : 0).add(other).pad_to(end);
}

Line& Line::set_tone(Tone tone) {
  std::erase_if(bytes_, is_tone);
  return *this = Line().add_marks(bytes_, width_, tone);
}

Line Line::clipped(std::size_t columns, const Display& display) const {
  if (width_ <= columns) return *this;
  const std::string_view ellipsis = text::prefix_of_width(display.pick("…", "..."), columns);
  const std::size_t room = columns - text::width(ellipsis);
  Line shorter;
  for (const Span& span : spans()) {
    const std::string_view kept = text::prefix_of_width(span.text, room - shorter.width_);
    shorter.add(kept, span.tone);
    if (kept.size() < span.text.size()) break;
  }
  return shorter.add(ellipsis, Tone::faint);
}

std::string Line::render(const Display& display) const {
  std::string shown;
  const Line fitting = clipped(display.columns, display);
  for (const Span& span : fitting.spans()) {
    const bool painted = display.colour && span.tone != Tone::plain;
    if (painted)
      shown.append("\x1b[").append(tone_codes.at(static_cast<std::size_t>(span.tone))) += 'm';
    shown += span.text;
    if (painted) shown += "\x1b[0m";
  }
  shown.erase(shown.find_last_not_of(' ') + 1);
  return shown += '\n';
}

std::vector<std::string> wrap(std::string_view text, std::size_t columns, std::size_t max_lines) {
  const std::string shown = text::printable(text);
  std::string_view rest = shown;
  std::vector<std::string> lines;
  while (lines.size() + 1 < max_lines) {
    std::string_view piece = text::prefix_of_width(rest, std::max<std::size_t>(columns, 2));
    if (piece.size() == rest.size()) break;
    const std::size_t space = rest.rfind(' ', piece.size());
    const bool at_space = space != std::string_view::npos && space > piece.size() / 3;
    if (at_space) piece = piece.substr(0, space);
    lines.emplace_back(piece);
    rest.remove_prefix(piece.size() + (at_space ? 1 : 0));
  }
  lines.emplace_back(rest);
  return lines;
}

std::vector<Line> hanging(Line start, std::size_t indent, const std::vector<std::string>& pieces,
                          Tone tone) {
  return mapped(pieces, [&](const std::string& piece) -> Line {
    return std::exchange(start, {}).pad_to(indent).add(piece, tone);
  });
}

std::vector<Line> wrapped_lines(std::string_view text, Tone tone, const Display& display,
                                std::size_t max_lines, std::size_t indent, Line start) {
  return hanging(std::move(start), indent, wrap(text, display.columns - indent, max_lines), tone);
}

void flow(const std::vector<Line>& items, const Display& display, std::vector<Line>& lines) {
  for (const Line& item : items) {
    if (&item == items.data() || lines.back().width() + 2 + item.width() > display.columns) {
      lines.push_back(item);
    } else {
      lines.back().add("  ").add(item);
    }
  }
}

std::string render(const std::vector<Line>& lines, const Display& display) {
  std::string shown;
  for (const Line& line : lines) shown += line.render(display);
  return shown;
}

}  // namespace gwatt::app
