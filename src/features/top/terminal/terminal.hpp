// Takes over the terminal for the live screen. This is the only code that uses ncurses.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <vector>

#include "features/top/input/keys.hpp"
#include "features/top/terminal/frame_encoder.hpp"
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
  /// `wake_fd` is an eventfd, to which signals and new readings write. Throws Error.
  Terminal(TerminalPlan plan, const os::Descriptor& wake_fd);
  ~Terminal();

  [[nodiscard]] const Display& display() const { return plan_.display; }
  [[nodiscard]] std::size_t rows() const { return rows_; }

  void present(const std::vector<Line>& lines);
  void redraw_all();
  /// Forgets what has been typed and not yet read.
  void drop_input();

  /// Waits for keys, the deadline or, if `wakes_on_readings`, the eventfd. Throws OutputClosed once
  /// the terminal has gone.
  std::vector<Input> wait(os::Instant deadline, bool wakes_on_readings);

 private:
  void enter();
  void leave();
  void follow_size();
  void handle_pending_signals();
  TerminalPlan plan_;
  int wake_fd_;
  ::screen* screen_ = nullptr;
  FrameEncoder encoder_;
  std::size_t rows_ = 0;
  int empty_reads_ = 0;
};

}  // namespace gwatt::app
