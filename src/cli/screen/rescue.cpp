#include "cli/screen/rescue.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <tuple>

namespace gwatt::cli {
namespace {

// The others end a program. The last two are taken care of by prepare_process.
constexpr std::array harmless_signals{SIGCHLD, SIGCONT,  SIGTSTP, SIGTTIN, SIGTTOU,
                                      SIGURG,  SIGWINCH, SIGPIPE, SIGXFSZ};

// A handler may not call ncurses, nor allocate.
struct Kit {
  termios modes;
  std::array<char, 512> farewell;
  std::size_t farewell_size;
  std::array<struct sigaction, NSIG> actions_before;
  std::array<char, 1U << 17U> stack;  ///< For when the program's own has overflowed.
  std::atomic<bool> is_armed;
} kit;

void put_terminal_back() {
  // In the background the terminal is another job's.
  const pid_t foreground = tcgetpgrp(STDOUT_FILENO);
  if (foreground > 0 && foreground != getpgrp()) return;
  // A terminal that takes no output must not keep the command from ending.
  pollfd output{STDOUT_FILENO, POLLOUT, 0};
  if (poll(&output, 1, 500) == 1)
    std::ignore = write(STDOUT_FILENO, kit.farewell.data(), kit.farewell_size);
  tcsetattr(STDOUT_FILENO, TCSANOW, &kit.modes);
}

void rescue(int signal) {
  const int interrupted = errno;
  if (kit.is_armed.exchange(false)) put_terminal_back();
  if (signal == SIGINT) _exit(0);
  sigaction(signal, &kit.actions_before[static_cast<std::size_t>(signal)], nullptr);
  std::raise(signal);
  errno = interrupted;
}

}  // namespace

void prepare_rescue(const termios& modes, std::string_view farewell) {
  kit.modes = modes;
  kit.farewell_size = farewell.copy(kit.farewell.data(), kit.farewell.size());
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {kit.stack.data(), 0, kit.stack.size()};
    sigaltstack(&stack, nullptr);
  }
  struct sigaction action{};
  action.sa_handler = rescue;
  action.sa_flags = SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (int signal = 1; signal < NSIG; ++signal) {
    if (std::ranges::count(harmless_signals, signal) > 0) continue;
    struct sigaction& before = kit.actions_before.at(static_cast<std::size_t>(signal));
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

void arm_rescue(bool is_armed) { kit.is_armed = is_armed; }

}  // namespace gwatt::cli
