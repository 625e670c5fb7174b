#include "features/top/terminal/terminal_restore.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <tuple>

#include "lib/model/generic.hpp"

namespace gwatt::app {
namespace {

// All other signals end a program. prepare_process handles the last two of these.
constexpr std::array harmless_signals{SIGCHLD, SIGCONT,  SIGTSTP, SIGTTIN, SIGTTOU,
                                      SIGURG,  SIGWINCH, SIGPIPE, SIGXFSZ};

// A handler may not call ncurses, nor allocate.
struct RestoreState {
  termios modes;
  std::array<char, 512> reset_sequence;
  std::size_t reset_sequence_size;
  std::array<struct sigaction, NSIG> actions_before;
  std::array<char, 1U << 17U> stack;  ///< For when the program's own has overflowed.
  std::atomic<bool> is_armed;
} saved;

void put_terminal_back() {
  // In the background the terminal is another job's.
  const pid_t foreground = tcgetpgrp(STDOUT_FILENO);
  if (foreground > 0 && foreground != getpgrp()) return;
  // A terminal that takes no output must not keep the command from ending.
  pollfd output{STDOUT_FILENO, POLLOUT, 0};
  if (poll(&output, 1, 500) == 1)
    std::ignore = write(STDOUT_FILENO, saved.reset_sequence.data(), saved.reset_sequence_size);
  tcsetattr(STDOUT_FILENO, TCSANOW, &saved.modes);
}

void restore_and_reraise(int signal) {
  const int interrupted = errno;
  if (saved.is_armed.exchange(false)) put_terminal_back();
  if (signal == SIGINT) _exit(0);
  sigaction(signal, &saved.actions_before[static_cast<std::size_t>(signal)], nullptr);
  std::raise(signal);
  errno = interrupted;
}

}  // namespace

void prepare_terminal_restore(const termios& modes, std::string_view reset_sequence) {
  saved.modes = modes;
  saved.reset_sequence_size =
      reset_sequence.copy(saved.reset_sequence.data(), saved.reset_sequence.size());
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {saved.stack.data(), 0, saved.stack.size()};
    sigaltstack(&stack, nullptr);
  }
  struct sigaction action{};
  action.sa_handler = restore_and_reraise;
  action.sa_flags = SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (int signal = 1; signal < NSIG; ++signal) {
    if (contains(harmless_signals, signal)) continue;
    struct sigaction& before = saved.actions_before.at(static_cast<std::size_t>(signal));
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

void arm_terminal_restore(bool is_armed) { saved.is_armed = is_armed; }

}  // namespace gwatt::app
