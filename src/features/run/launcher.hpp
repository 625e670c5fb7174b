// Starts the command that gwatt wraps, and passes signals on to it.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "features/run/sudo_caller.hpp"
#include "lib/model/error.hpp"
#include "lib/monitor/settings.hpp"
#include "lib/os/file.hpp"

namespace gwatt::app {

/// A command that cannot be run. Its status is a shell's: 127 if it is not found, else 126.
struct CannotRun : Error {
  CannotRun(int shell_status, const std::string& message)
      : Error(Failure::failed, message), status(shell_status) {}
  int status;
};

/// Returns the file that a command's name stands for, as a shell finds it. Throws CannotRun.
std::string find_program(const std::string& name);

/// Returns the command as one would type it to a shell, with its secrets masked.
std::string command_line(const std::vector<std::string>& words);

/// Runs commands as if gwatt were not there: in its process group, with its streams, and with the
/// signal mask and the ignored signals that it was started with. Once a Launcher exists, a signal
/// that would end gwatt goes to the command instead. REQUIRES: no other thread takes signals.
class Launcher : NonCopyable {
 public:
  struct ExitStatus {
    int status = 0;  ///< The status is 128 + n for signal n.
    int signal = 0;
    double peak_ram_mib = 0;  ///< This is the peak of its largest process.
  };

  /// The commands inherit these settings, for their own use of gwatt. They run as `user`, if
  /// there is one.
  explicit Launcher(const MonitorSettings& settings, std::optional<SudoCaller> user = {});
  /// The signals stay blocked, so that none cuts the summary short.
  ~Launcher() { end_signal_probe(); }

  /// Keeps standard output free for gwatt's own results.
  void redirect_stdout_to_stderr() { redirects_output_ = true; }

  /// Makes each command's process write its pid_t to the descriptor before the command starts.
  void write_pid_to(int descriptor) { pid_pipe_ = descriptor; }

  /// Makes signals go to `forward` instead of the command, with whether they were sent to the whole
  /// process group. If it returns false, the command is killed.
  void forward_signals_to(std::function<bool(int signal, bool is_for_group)> forward) {
    forward_ = std::move(forward);
  }

  /// Each variable is a NAME=VALUE for its environment. Throws Error.
  ExitStatus run(const std::string& program, std::vector<std::string> words,
                 const std::vector<std::string>& variables = {});

  /// Returns the signal that has asked gwatt to stop, if one has. Waits up to `wait` for one.
  std::optional<int> stop_signal(os::Duration wait = {});

  /// Ends gwatt by SIGINT if Ctrl+C ended the command and gwatt's parent is a shell, and otherwise
  /// returns. A shell leaves its loop or script only if its child dies of the signal. The status is
  /// 130 either way.
  void reraise_ctrl_c(int status) const;

  /// Unblocks the signals, and drops those that have come so far. Call it before anything that may
  /// block for good.
  void restore_signal_mask();

 private:
  void start_signal_probe();
  void end_signal_probe();
  ExitStatus wait_for(pid_t command);
  void forward_early_signals(pid_t command);
  [[nodiscard]] bool has_reached_command(const siginfo_t& signal, pid_t command);

  std::vector<std::string> settings_;  ///< Each setting is a NAME=VALUE.
  std::optional<SudoCaller> user_;
  std::function<bool(int, bool)> forward_;
  sigset_t handled_signals_{};
  sigset_t original_mask_{};
  int pid_pipe_ = -1;
  bool redirects_output_ = false;
  bool ignored_children_ = false;
  std::optional<int> stop_signal_;
  pid_t signal_probe_ = 0;
  std::uint64_t group_signals_ =
      0;  ///< This has a bit for each signal to the group that gwatt has yet to take.
  os::Descriptor signal_probe_input_;
};

}  // namespace gwatt::app
