#include "features/pick/remote_launch.hpp"

#include <unistd.h>

#include "features/run/launcher.hpp"
#include "lib/os/signal_name.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/hosts/ask_hosts.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

// A folder can be locked by any user, and nobody can make it lead to another's file. flock becomes
// the command, which so keeps its signals and holds the locks for as long as it lives.
constexpr std::string_view lock_prefix = "${GWATT_RUNTIME_DIR:-/tmp}/gwatt-reserved-";

std::string reserve_script() {
  return "prefix=" + std::string(lock_prefix) + R"sh(; devices=$0
export CUDA_VISIBLE_DEVICES=$devices CUDA_DEVICE_ORDER=PCI_BUS_ID
for device in $(echo "$devices" | tr , ' '); do
  mkdir -m 755 "$prefix$device" 2>/dev/null
  set -- flock -F -n -E 3 "$prefix$device/." "$@"
done
exec "$@")sh";
}

// Without a terminal, sshd leaves a command running when its connection ends. So a second shell
// there passes signals on, and ends the command when its own connection ends.
class RemoteWatchdog {
 public:
  explicit RemoteWatchdog(const std::string& destination)
      : shell_(destination, {.gives_up_soon = false}) {
    const RemoteShell::Reply made = ask({"mktemp", "-d"});
    folder_ = last_message(made.output);
    if (made.status != 0 || !folder_.starts_with('/'))
      throw Error(Failure::failed, "cannot make a temporary folder: " + folder_);
    shell_.at_exit("pid=$(cat " + file("pid") + " 2>/dev/null); rm -f " + file("pid") + " " +
                   file("started") + "; rmdir " + text::shell_quote(folder_) +
                   R"sh(; [ -z "$pid" ] || kill -TERM "-$pid" || kill -TERM "$pid")sh");
    ask({"true"});
  }

  /// Returns the path as a word for the shell.
  [[nodiscard]] std::string file(const std::string& name) const {
    return text::shell_quote(path(name));
  }
  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

  /// Returns false if the command cannot be reached, as before it has started.
  bool send_signal(int signal, bool is_for_group) {
    const std::string kill = "kill -s " + os::signal_name(signal).substr(3) + " -- ";
    try {
      return ask({"sh", "-c",
                  "pid=$(cat " + file("pid") + ") && { " +
                      (is_for_group ? kill + "-$pid || " : "") + kill + "$pid; }"})
                 .status == 0;
    } catch (const Error&) {
      return false;
    }
  }

  RemoteShell::Reply ask(const std::vector<std::string>& words) {
    return shell_.run(words, os::Clock::now() + max_answer_time);
  }

 private:
  RemoteShell shell_;
  std::string folder_;
};

// ssh would die of a signal, and cut the streams of a command that is still saving its work.
std::vector<std::string> ssh_without_signals(const std::string& destination,
                                             const std::string& script) {
  const bool reads_terminal = isatty(STDIN_FILENO) != 0;
  const bool is_in_background = reads_terminal && tcgetpgrp(STDIN_FILENO) != getpgrp();
  const bool has_terminal = reads_terminal && !is_in_background && isatty(STDOUT_FILENO) != 0 &&
                            isatty(STDERR_FILENO) != 0;
  std::vector<std::string> options{has_terminal ? "-t" : "-T", "-o", "LogLevel=ERROR"};
  if (is_in_background) options.emplace_back("-n");
  append_all(options, keep_alive_options(false));
  std::vector<std::string> words{
      "sh", "-c", R"(trap "" HUP INT QUIT TERM USR1 USR2 ALRM XCPU; exec "$@")", "gwatt"};
  append_all(words, ssh_command(destination, script, options));
  return words;
}

std::string launch_script(const RemoteWatchdog& watchdog, std::vector<std::string> words,
                          const std::vector<std::string>& command) {
  words.insert(words.end(),
               {"sh", "-c", R"(: >"$1" && shift && exec "$@")", "gwatt", watchdog.path("started")});
  append_all(words, command);
  const std::string folder = os::real_path(".").value_or("/nonexistent");
  return std::string(remote_path_setting) + "\necho $$ >" + watchdog.file("pid") + " || exit\ncd " +
         text::shell_quote(folder) +
         " 2>/dev/null || echo 'gwatt: that host lacks this folder, so the command starts in the "
         "home folder' >&2\nexec " +
         shell_words(words);
}

}  // namespace

std::optional<int> launch_on_host(const std::string& destination,
                                  const std::vector<std::string>& reserving,
                                  const std::vector<std::string>& command) {
  constexpr int ssh_has_failed = 255;
  std::optional<RemoteWatchdog> watchdog;
  try {
    watchdog.emplace(destination);
  } catch (const Error& error) {
    throw Error(error.failure(), destination + ": " + error.what());
  }
  Launcher launcher(MonitorSettings::from_environment());
  launcher.forward_signals_to([&](int signal, bool is_for_group) {
    return signal == SIGWINCH || watchdog->send_signal(signal, is_for_group) ||
           !launcher.stop_signal();
  });
  const Launcher::ExitStatus ssh = launcher.run(
      "/bin/sh", ssh_without_signals(destination, launch_script(*watchdog, reserving, command)));
  const std::optional<int> signal = launcher.stop_signal();
  // ssh also gives this status for a command that a signal has ended.
  if (ssh.signal != 0 || ssh.status == ssh_has_failed) {
    watchdog.reset();
    const int status = signal ? 128 + *signal : ssh_has_failed;
    launcher.reraise_ctrl_c(status);
    return status;
  }
  const int status = ssh.status;
  launcher.restore_signal_mask();
  try {
    // The command has ended, and its PID may become another's.
    watchdog->ask({"rm", "-f", watchdog->path("pid")});
    if (!signal && status == static_cast<int>(Failure::absent) &&
        watchdog->ask({"test", "-e", watchdog->path("started")}).status != 0) {
      return std::nullopt;
    }
  } catch (const Error& error) {
    warn("warning: " + destination + ": " + error.what());
  }
  return status;
}

std::vector<std::string> reserve_without_gwatt(const std::string& devices) {
  return {"sh", "-c", reserve_script(), devices};
}

bool can_reserve_without_gwatt(RemoteShell& shell) {
  return shell.run({"flock", "-F", "-n", "-s", "/", "true"}, os::Clock::now() + max_answer_time)
             .status == 0;
}

std::vector<std::string> reserved_without_gwatt(RemoteShell& shell) {
  const std::string script = "prefix=" + std::string(lock_prefix) + R"sh(
for folder in "$prefix"*; do
  flock -n -s -E 3 "$folder/." true 2>/dev/null
  [ $? != 3 ] || echo "${folder#"$prefix"}"
done)sh";
  const std::string output =
      shell.run({"sh", "-c", script}, os::Clock::now() + max_answer_time).output;
  return mapped(text::words(output), [](std::string_view device) { return std::string(device); });
}

}  // namespace gwatt::app
