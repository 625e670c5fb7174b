#include "pipeline/formats/io/clean_lines.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app::logs {
namespace {

constexpr char escape = '\x1b';

// Only a line's start counts, because a process may put escape codes into its own name.
bool starts_screen(std::string_view line) {
  return line.starts_with(escape) &&
         (text::contains(line, "\x1b[?1049h") || text::contains(line, "\x1b[?47h") ||
          text::contains(line, "Every "));
}

std::string without_escapes(std::string_view line) {
  std::string plain;
  for (std::size_t at = 0; (at = line.find(escape)) != std::string_view::npos;) {
    plain += line.substr(0, at);
    const std::size_t length = escape_length(line.substr(at));
    line.remove_prefix(length > 0 ? at + length : line.size());
  }
  return plain.append(line);
}

// Escape codes within a name are that name's text. Those around a line are the terminal's.
bool has_terminal_codes(std::string_view line) {
  const std::size_t last = line.rfind(escape);
  return line.starts_with(escape) || line.starts_with('|') ||
         last + escape_length(line.substr(last)) == line.size();
}

// tqdm leaves its line open, as in ` 30%|###   | 3/10 [00:01<00:02, 3.1it/s]`, so the next line
// of another program follows it directly.
std::string_view after_progress_bar(std::string_view line) {
  if (line.substr(0, 1).find_first_of("|+{<") == 0) return line;
  std::size_t end = 0;
  for (const std::string_view part : {"%|", "| ", " [", "<", "]"}) {
    end = line.find(part, end);
    if (end == std::string_view::npos) return line;
  }
  return text::trim(line.substr(end + 1)).empty() ? line : line.substr(end + 1);
}

}  // namespace

std::optional<std::string_view> CleanLines::next() {
  if (std::exchange(is_repeated_, false)) return line_;
  std::optional<std::string_view> line;
  while (!(line = screen_ ? next_of_screen() : std::nullopt)) {
    line = LineReader::next();
    if (!line) return std::nullopt;
    if (!starts_screen(*line)) break;
    unread_line();
    screen_.emplace();
    next_row_ = 0;
  }
  line_ = without_label(cleaned(*line));
  if (!line_.empty()) ++count_;
  return line_;
}

std::optional<std::string_view> CleanLines::next_of_screen() {
  while (screen_ && next_row_ == screen_->frame().size()) {
    TerminalScreen& screen = *screen_;
    std::string_view text = screen.is_left() ? "" : peek();
    const std::size_t size = text.size();
    const bool has_frame = size > 0 ? screen.feed(text) : screen.end_frame();
    skip(size - text.size());
    if (has_frame) next_row_ = 0;
    if (!has_frame && size == 0) screen_.reset();
  }
  if (!screen_) return std::nullopt;
  return screen_->frame()[next_row_++];
}

bool CleanLines::paused() const {
  if (screen_ && next_row_ < screen_->frame().size()) return false;
  return !is_repeated_ && LineReader::paused();
}

std::string_view CleanLines::cleaned(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) {
    on_nul_bytes(line.front() != '\0');
    line.remove_prefix(line.rfind('\0') + 1);
  }
  if (line.find(escape) != std::string_view::npos && has_terminal_codes(line))
    line = plain_ = without_escapes(line);
  if (line.starts_with("^C")) line.remove_prefix(2);
  return after_progress_bar(line);
}

std::string_view CleanLines::without_label(std::string_view line) {
  constexpr std::size_t max_label_width = 6;
  if (is_start_ && label_.empty()) return line;
  const std::size_t colon = line.substr(0, max_label_width).find(':');
  const std::string_view label = text::trim(line.substr(0, colon));
  const bool has_label = colon != std::string_view::npos && text::parse_integer<unsigned>(label) &&
                         (colon + 1 == line.size() || line[colon + 1] == ' ');
  if (!is_start_) label_ = has_label ? label : "";
  if (!has_label) return line;
  const std::string_view rest = line.substr(std::min(colon + 2, line.size()));
  if (label == label_ || !is_start_) return rest;
  if (!is_start_(rest)) return line;
  throw error("the file has the readings of several tasks, " + label_ + " and " +
              std::string(label) +
              ", which may be of the same GPUs or of others. Choose one, as in `grep '^ *" +
              label_ + ":' FILE | gwatt report -`");
}

void CleanLines::keep_to_this_task(std::function<bool(std::string_view)> is_start) {
  is_start_ = std::move(is_start);
}

}  // namespace gwatt::app::logs
