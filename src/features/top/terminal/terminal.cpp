#include "features/top/terminal/terminal.hpp"

#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <atomic>
#include <clocale>
#include <csignal>
#include <cwchar>
#include <utility>

#include "features/top/terminal/terminal_restore.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/unicode.hpp"
#include "render/console.hpp"

// Last, since they define macros with names such as `lines` and `columns`.
#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <term.h>
#undef columns
#undef lines
#undef tone

namespace gwatt::app {
namespace {

constexpr int max_terminal_rows = 500, max_terminal_columns = 1000;

std::atomic<int> signal_wake_fd = -1;
std::atomic<bool> was_resized, was_suspended, was_continued;

void note_signal(int signal) {
  const int cause = errno;
  (signal == SIGWINCH ? was_resized : signal == SIGTSTP ? was_suspended : was_continued) = true;
  eventfd_write(signal_wake_fd, 1);
  errno = cause;
}

// A terminal such as kitty may be unknown on the machine that one logs in to.
std::optional<std::string> usable_type() {
  const std::string own = os::get_env("TERM").value_or("");
  if (own.empty() || own == "dumb") return std::nullopt;
  for (const char* type : {own.c_str(), "xterm-256color", "xterm", "vt100"}) {
    int problem = 0;
    if (setupterm(type, STDOUT_FILENO, &problem) != OK) continue;
    // FrameEncoder moves the cursor as ECMA-48 does, which all terminals since the VT100 know.
    const bool moves_cursor =
        cursor_address != nullptr && std::string_view(cursor_address).starts_with("\x1b[");
    del_curterm(cur_term);
    return moves_cursor ? std::optional<std::string>(type) : std::nullopt;
  }
  return std::nullopt;
}

// ssh passes on the name of a locale that this machine may lack.
bool use_utf8_locale() {
  return std::ranges::any_of(std::array{"", "C.UTF-8", "en_US.UTF-8"}, [](const char* name) {
    return std::setlocale(LC_CTYPE, name) != nullptr &&
           std::string_view(nl_langinfo(CODESET)) == "UTF-8";
  });
}

// A capability's bytes, with its padding applied; empty if the terminal lacks it.
std::string bytes_of(const char* capability) {
  static std::string bytes;
  bytes.clear();
  if (capability != nullptr)
    tputs(capability, 1, [](int byte) { return bytes += static_cast<char>(byte), byte; });
  return bytes;
}

std::string reset_sequence(bool has_mouse) {
  return (has_mouse ? "\x1b[?1006l\x1b[?1000l" : "") + bytes_of(exit_attribute_mode) +
         bytes_of(cursor_normal) + bytes_of(keypad_local) +
         bytes_of(exit_ca_mode != nullptr ? exit_ca_mode : clear_screen);
}

// The terminal's own palette and background. Its yellow and cyan may be too pale for a light one.
ToneSequences tone_sequences(const TerminalPlan& plan) {
  const auto colour = [&](int own, int darker, int darker_of_8) {
    const int number = !plan.light ? own : max_colors >= 256 ? darker : darker_of_8;
    return plan.display.colour ? bytes_of(tiparm(set_a_foreground, number)) : "";
  };
  const std::string bold = bytes_of(enter_bold_mode);
  ToneSequences sequences{"",
                          bytes_of(enter_dim_mode),
                          bold,
                          colour(COLOR_GREEN, 28, COLOR_GREEN),
                          colour(COLOR_YELLOW, 130, COLOR_MAGENTA),
                          bold + colour(COLOR_RED, 160, COLOR_RED),
                          colour(COLOR_CYAN, 25, COLOR_BLUE),
                          bytes_of(enter_reverse_mode)};
  for (std::string& sequence : sequences) sequence.insert(0, bytes_of(exit_attribute_mode));
  return sequences;
}

// Events that come together, as a tap's press and release do, are one key, and the newest is first.
void add_mouse_inputs(std::vector<Input>& inputs) {
  const auto end = std::ssize(inputs);
  for (MEVENT event{}; getmouse(&event) == OK;) {
    Input input{key::click, static_cast<std::size_t>(event.y), static_cast<std::size_t>(event.x)};
    if ((event.bstate & BUTTON4_PRESSED) != 0) input.key = key::wheel_up;
    if ((event.bstate & BUTTON5_PRESSED) != 0) input.key = key::wheel_down;
    if ((event.bstate & (BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED)) != 0) {
      inputs.insert(inputs.begin() + end, input);
    }
  }
}

std::optional<Input> special_input(int code) {
  constexpr auto keys = std::to_array<std::pair<int, char32_t>>({{KEY_UP, key::up},
                                                                 {KEY_DOWN, key::down},
                                                                 {KEY_LEFT, key::left},
                                                                 {KEY_RIGHT, key::right},
                                                                 {KEY_PPAGE, key::page_up},
                                                                 {KEY_NPAGE, key::page_down},
                                                                 {KEY_HOME, key::home},
                                                                 {KEY_END, key::end},
                                                                 {KEY_BTAB, key::shift_tab},
                                                                 {KEY_BACKSPACE, key::backspace},
                                                                 {KEY_ENTER, U'\n'}});
  if (code > KEY_F0 && code <= KEY_F(12))
    return Input{key::function(static_cast<unsigned>(code - KEY_F0))};
  const auto* const found = find_by(keys, code, &std::pair<int, char32_t>::first);
  return found != nullptr ? std::optional(Input{found->second}) : std::nullopt;
}

// The letters of a sequence that terminfo does not know must not act as keys of their own.
std::optional<Input> after_escape() {
  const int opener = wgetch(stdscr);
  if (opener != '[' && opener != 'O') {
    if (opener != ERR) ungetch(opener);
    return Input{key::escape};
  }
  std::string rest;
  for (int byte = 0; byte < '@' && (byte = wgetch(stdscr)) != ERR;) rest += static_cast<char>(byte);
  constexpr auto common = std::to_array<std::pair<std::string_view, char32_t>>({{"A", key::up},
                                                                                {"B", key::down},
                                                                                {"C", key::right},
                                                                                {"D", key::left},
                                                                                {"H", key::home},
                                                                                {"F", key::end},
                                                                                {"1~", key::home},
                                                                                {"4~", key::end}});
  const auto* const found =
      std::ranges::find(common, rest, [](const auto& entry) { return entry.first; });
  return found != common.end() ? std::optional(Input{found->second}) : std::nullopt;
}

// Outside a UTF-8 locale, ncurses would swallow the keys that follow such a character.
char32_t character_from(int first) {
  std::string bytes(1, static_cast<char>(first));
  for (int limit = 0xC0; first >= limit && limit < 0xF8; limit = limit / 2 + 0x80) {
    bytes += static_cast<char>(wgetch(stdscr));
  }
  std::string_view rest = bytes;
  return text::take_character(rest);
}

std::optional<Input> key_input(int code) {
  if (code >= KEY_MIN) return special_input(code);
  if (code == key::escape) return after_escape();
  if (code == '\r') return Input{U'\n'};
  return Input{code == '\b' ? key::backspace : character_from(code)};
}

}  // namespace

std::optional<TerminalPlan> TerminalPlan::make(const TerminalOptions& options) {
  const std::optional<std::string> type = isatty(STDOUT_FILENO) != 0 ? usable_type() : std::nullopt;
  if (!type) return std::nullopt;
  const int keys = isatty(STDIN_FILENO) != 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                             : open("/dev/tty", O_RDONLY | O_CLOEXEC);
  TerminalPlan plan;
  plan.keyboard.reset(keys >= 0 ? fdopen(keys, "r") : nullptr);
  if (!plan.keyboard) return std::nullopt;
  plan.type = *type;
  plan.mouse = options.mouse;
  const std::string colours = os::get_env("COLORFGBG").value_or("");
  plan.light = options.light || colours.ends_with(";15") || colours.ends_with(";7");
  plan.display = detect_display();
  // The fonts of Linux's own console have no braille.
  plan.display.unicode =
      plan.display.unicode && use_utf8_locale() && !options.ascii && *type != "linux";
  return plan;
}

Terminal::Terminal(TerminalPlan plan, const os::Descriptor& wake_fd)
    : plan_(std::move(plan)), wake_fd_(wake_fd.get()) {
  tcdrain(STDOUT_FILENO);  // In the background this stops, until the shell says `fg`.
  termios modes{};
  tcgetattr(STDOUT_FILENO, &modes);
  // ncurses leaves a signal alone if it has a handler.
  signal_wake_fd = wake_fd_;
  for (const int signal : {SIGWINCH, SIGTSTP, SIGCONT}) {
    if (std::signal(signal, note_signal) == SIG_IGN && signal == SIGTSTP)
      std::signal(signal, SIG_IGN);
  }
  int problem = 0;
  setupterm(plan_.type.c_str(), STDOUT_FILENO, &problem);
  prepare_terminal_restore(modes, reset_sequence(plan_.mouse && key_mouse != nullptr));
  del_curterm(cur_term);
  arm_terminal_restore(true);

  use_env(false);  // COLUMNS and LINES do not follow a resize.
  use_tioctl(true);
  screen_ = newterm(plan_.type.c_str(), stdout, plan_.keyboard.get());
  if (screen_ == nullptr) {
    throw Error(Failure::failed,
                "cannot use the terminal " + plan_.type + ". `gwatt top --once` prints the table");
  }
  cbreak();
  noecho();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  leaveok(stdscr, true);
  typeahead(-1);
  set_escdelay(25);
  // Ctrl+S would freeze the screen, and the keys with it.
  tcgetattr(STDOUT_FILENO, &modes);
  modes.c_iflag &= ~static_cast<tcflag_t>(IXON);
  tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
  def_prog_mode();
  plan_.display.colour = plan_.display.colour && set_a_foreground != nullptr;
  encoder_ = {tone_sequences(plan_), plan_.display.unicode};
  if (plan_.mouse) {
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, nullptr);
    mouseinterval(0);
  }
  curs_set(0);

  follow_size();
}

Terminal::~Terminal() {
  leave();
  delscreen(screen_);
  for (const int signal : {SIGWINCH, SIGTSTP, SIGCONT}) std::signal(signal, SIG_DFL);
}

void Terminal::leave() {
  // Ctrl+Z stops a whole pipeline, and the shell may have taken the terminal by now.
  const auto before = std::signal(SIGTTOU, SIG_IGN);
  endwin();
  arm_terminal_restore(false);
  std::signal(SIGTTOU, before);
}

void Terminal::enter() {
  tcdrain(STDOUT_FILENO);
  arm_terminal_restore(true);
  reset_prog_mode();
  follow_size();
}

void Terminal::follow_size() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0 && window.ws_col > 0) {
    resize_term(std::min<int>(window.ws_row, max_terminal_rows),
                std::min<int>(window.ws_col, max_terminal_columns));
  }
  plan_.display.columns = static_cast<std::size_t>(getmaxx(stdscr));
  rows_ = static_cast<std::size_t>(getmaxy(stdscr));
  redraw_all();
}

void Terminal::redraw_all() {
  encoder_.forget_screen();
  wclear(stdscr);
  wrefresh(stdscr);
}

void Terminal::drop_input() { flushinp(); }

void Terminal::handle_pending_signals() {
  if (was_suspended.exchange(false)) {
    leave();
    std::signal(SIGTSTP, SIG_DFL);
    std::raise(SIGTSTP);
    std::signal(SIGTSTP, note_signal);
    was_continued = true;
  }
  if (was_continued.exchange(false)) enter();
  if (was_resized.exchange(false)) follow_size();
}

void Terminal::present(const std::vector<Line>& lines) {
  os::write_all(STDOUT_FILENO, encoder_.changes_to(lines));
}

std::vector<Input> Terminal::wait(os::Instant deadline, bool wakes_on_readings) {
  constexpr std::size_t max_inputs_at_once = 256;
  constexpr int max_empty_reads = 100;
  std::array<pollfd, 3> sources{{{fileno(plan_.keyboard.get()), POLLIN, 0},
                                 {STDOUT_FILENO, 0, 0},
                                 {wakes_on_readings ? wake_fd_ : -1, POLLIN, 0}}};
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline - os::Clock::now()).count();
  poll(sources.data(), sources.size(),
       static_cast<int>(std::clamp<std::int64_t>(left, 0, 3'600'000)));
  if (((sources[0].revents | sources[1].revents) & (POLLHUP | POLLERR | POLLNVAL)) != 0)
    throw OutputClosed{};
  if (eventfd_t wakeups = 0; sources[2].revents != 0) eventfd_read(wake_fd_, &wakeups);
  handle_pending_signals();

  std::vector<Input> inputs;
  if (sources[0].revents == 0) return inputs;
  // A terminal that has gone may stay readable, and give nothing.
  int waiting = 0;
  ioctl(sources[0].fd, FIONREAD, &waiting);
  empty_reads_ = waiting > 0 ? 0 : empty_reads_ + 1;
  if (empty_reads_ > max_empty_reads) throw OutputClosed{};
  for (int code = 0; inputs.size() < max_inputs_at_once && (code = wgetch(stdscr)) != ERR;) {
    if (code == KEY_MOUSE) add_mouse_inputs(inputs);
    if (const auto input = key_input(code)) inputs.push_back(*input);
  }
  return inputs;
}

}  // namespace gwatt::app
