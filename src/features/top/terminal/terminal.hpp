// The only code that speaks to ncurses.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <vector>

#include "features/top/input/keys.hpp"
#include "lib/os/file.hpp"
#include "render/line.hpp"

struct screen;

namespace gwatt::app {

struct TerminalOptions {
  bool ascii = false;
  bool light = false;
  bool mouse = true;
};

/// What can be found out without touching the terminal. Call it before any thread starts, since it
/// sets the locale.
struct TerminalPlan {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> keyboard{nullptr, std::fclose};
  std::string type;
  Display display;
  bool light = false;
  bool mouse = true;

  /// Absent unless standard output is a terminal that can show a screen, and has a keyboard.
  static std::optional<TerminalPlan> make(const TerminalOptions& options);
};

/// Holds the terminal for its life, and gives it back for the time of a Ctrl+Z. One at a time.
class Terminal : NonCopyable {
 public:
  /// Signals ring the doorbell, an eventfd. Throws Error.
  Terminal(TerminalPlan plan, const os::Descriptor& wake_fd);
  ~Terminal();

  [[nodiscard]] const Display& display() const { return plan_.display; }
  [[nodiscard]] std::size_t rows() const { return shown_.size(); }

  void present(const std::vector<Line>& lines);
  void draw_anew();
  /// Forgets what has been typed and not yet read.
  void drop_input();

  /// Waits for keys, the deadline or, if it `listens`, the doorbell. Throws OutputClosed once the
  /// terminal has gone.
  std::vector<Input> wait(os::Instant deadline, bool listens);

 private:
  void enter();
  void leave();
  void follow_size();
  void attend_to_signals();
  void write_span(const Line::Span& span) const;
  /// False if the texts are not of as many one-cell characters; then the caller writes it all.
  [[nodiscard]] bool write_changed_cells(int row, int column, std::string_view text,
                                         std::string_view old) const;
  void write_changes(int row, const Line& line, const Line& old) const;

  TerminalPlan plan_;
  int wake_fd_;
  ::screen* screen_ = nullptr;
  std::vector<Line> shown_;
  int empty_reads_ = 0;
};

}  // namespace gwatt::app
