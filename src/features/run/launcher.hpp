// Starts the command that gwatt wraps.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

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

/// The file that a command's name stands for. Throws CannotRun.
std::string find_program(const std::string& name);

/// As one would type it to a shell, but without its secrets.
std::string command_line(const std::vector<std::string>& words);

/// Runs commands as if gwatt were not there: in its process group, with its streams, and with the
/// signal mask and the ignored signals that it was started with. From its making on, a signal that
/// would end gwatt goes to the command instead. No other thread may take signals.
class Launcher : NonCopyable {
 public:
  struct Ending {
    int status = 0;  ///< 128 + n for signal n.
    int signal = 0;
    double peak_ram_mib = 0;  ///< Of its largest process.
  };

  /// The commands' own use of gwatt gets these settings.
  explicit Launcher(const MonitorSettings& settings);
  ~Launcher();

  /// Under sudo, commands then run as the user who called that, with their groups and home.
  void run_as_caller_of_sudo();

  /// Calls `action` with the effective user of the commands, so that its files are theirs.
  void act_as_commands_user(const std::function<void()>& action) const;

  /// For when standard output is for gwatt's own results.
  void send_output_to_standard_error() { redirects_output_ = true; }

  /// A command's process then writes its pid_t there, before the command starts.
  void announce_commands_to(int descriptor) { announcements_ = descriptor; }

  /// Each variable is a NAME=VALUE for its environment. Throws Error.
  Ending run(const std::string& program, std::vector<std::string> words,
             const std::vector<std::string>& variables = {});

  /// The signal, if one has asked gwatt to stop. Waits that long for one.
  std::optional<int> stop_signal(os::Duration wait = {});

  /// A shell leaves its loop or script on Ctrl+C only if its child dies of that, and then gives the
  /// same status, 130. Returns in any other case.
  void die_of_ctrl_c(int status) const;

  /// Before something that may block for good. Those that have come so far are dropped.
  void give_signals_back();

 private:
  struct User {
    uid_t uid;
    gid_t gid;
    std::vector<gid_t> groups;
    std::vector<std::string> variables;

    [[nodiscard]] bool become() const;
  };

  void start_witness();
  void end_witness();
  void pass_on_early_signals(pid_t command);
  [[nodiscard]] bool has_reached_command(const siginfo_t& signal, pid_t command);

  std::vector<std::string> settings_;  ///< As variables.
  std::optional<User> user_;
  sigset_t taken_{};
  sigset_t first_mask_{};
  int announcements_ = -1;
  bool redirects_output_ = false;
  bool ignored_children_ = false;
  std::optional<int> stop_signal_;
  pid_t witness_ = 0;
  std::uint64_t witnessed_ = 0;  ///< A bit for each signal to the group that gwatt has yet to take.
  os::Descriptor witness_input_;
};

}  // namespace gwatt::app
