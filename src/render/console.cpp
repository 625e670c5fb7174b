#include "render/console.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <new>

#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

// A handler runs only after a write has returned, where the default action could cut one short.
void reraise(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = text::lower(os::get_env(name).value_or(""));
    if (!locale.empty()) return text::contains(locale, "utf-8") || text::contains(locale, "utf8");
  }
  return false;
}

// Opens /dev/null on each closed standard stream. Reads and writes still fail, and a command that
// gwatt runs still finds the stream closed.
void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", (stream == STDOUT_FILENO ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
  }
}

struct OutOfMemory : std::bad_alloc {
  [[nodiscard]] const char* what() const noexcept override {
    return "out of memory. Raise the limit (ulimit -v, ulimit -d), or ask for less at once";
  }
};

}  // namespace

void prepare_process() {
  reserve_closed_streams();
  std::set_new_handler([] { throw OutOfMemory(); });
  const auto handle = [](int signal, void (*handler)(int)) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);  // As under nohup.
  };
  // These are handled rather than ignored, since a command that gwatt runs would inherit that.
  for (const int signal : {SIGPIPE, SIGXFSZ}) handle(signal, [](int) {});
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) handle(signal, reraise);
}

void succeed_on_interrupt() {
  std::signal(SIGINT, [](int) { _exit(0); });
}

void print(std::string_view lines) {
  while (!lines.empty()) {
    // A pipe takes up to PIPE_BUF bytes wholly or not at all.
    std::size_t end = lines.size() <= PIPE_BUF ? lines.size() - 1 : lines.rfind('\n', PIPE_BUF - 1);
    if (end == std::string_view::npos) end = std::min(lines.find('\n'), lines.size() - 1);
    const int failure = os::write_all(STDOUT_FILENO, lines.substr(0, end + 1));
    if (failure == EPIPE || failure == ECONNRESET) throw OutputClosed{};
    if (failure != 0) {
      throw Error(Failure::failed, "cannot write to standard output: " +
                                       os::describe_errno(failure) + ". Send it elsewhere");
    }
    lines.remove_prefix(end + 1);
  }
}

int print_result(std::string_view lines, int status) {
  try {
    print(lines);
  } catch (const OutputClosed&) {
    return status;
  } catch (const Error& error) {
    warn_of(error);
    if (status == 0) return static_cast<int>(error.failure());
  }
  return status;
}

void warn(std::string_view message) {
  os::write_all(STDERR_FILENO, "gwatt: " + text::printable(message) + "\n");
}

void warn_of(const Error& error) {
  warn(error.what());
  for (const std::string& line : error.details()) {
    os::write_all(STDERR_FILENO, "  " + text::printable(line) + "\n");
  }
}

void sleep_until(os::Instant deadline) {
  if (os::wait_for(STDOUT_FILENO, 0, deadline)) throw OutputClosed{};
}

Display detect_display(int stream) {
  constexpr std::size_t min_columns = 40;
  Display display;
  winsize window{};
  const bool terminal = ioctl(stream, TIOCGWINSZ, &window) == 0;
  if (terminal && window.ws_col > 0) display.columns = window.ws_col;
  const auto asked = text::parse_integer<unsigned short>(os::get_env("COLUMNS").value_or(""));
  if (asked && *asked > 0) display.columns = *asked;
  display.columns = std::max(display.columns, min_columns);
  const auto is_set = [](const char* name) { return !os::get_env(name).value_or("").empty(); };
  display.colour =
      !is_set("NO_COLOR") && ((terminal && os::get_env("TERM") != "dumb") ||
                              (is_set("CLICOLOR_FORCE") && os::get_env("CLICOLOR_FORCE") != "0"));
  display.unicode = locale_is_utf8();
  return display;
}

}  // namespace gwatt::app
