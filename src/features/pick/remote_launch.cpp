#include "features/pick/remote_launch.hpp"

#include <unistd.h>

#include "features/run/launcher.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/hosts/ask_hosts.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

// A folder can be locked by any user, and nobody can make it lead to another's file. The locks are
// taken on inherited descriptors, so they last for as long as the command does.
constexpr std::string_view lock_prefix = "${GWATT_RUNTIME_DIR:-/tmp}/gwatt-reserved-";

std::string reserve_script() {
  return "prefix=" + std::string(lock_prefix) + R"sh(; devices=$0
export CUDA_VISIBLE_DEVICES=$devices CUDA_DEVICE_ORDER=PCI_BUS_ID
for device in $(echo "$devices" | tr , ' '); do
  mkdir -m 755 "$prefix$device" 2>/dev/null
  set -- flock -n -E 3 "$prefix$device/." "$@"
done
exec "$@")sh";
}

// Without a terminal, sshd leaves a command running when its connection ends. So a second shell
// there outlasts the command, and ends it when its own connection does.
class RemoteWatchdog {
 public:
  explicit RemoteWatchdog(const std::string& destination)
      : shell_(destination, {.gives_up_on_silence = false}) {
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

  RemoteShell::Reply ask(const std::vector<std::string>& words) {
    return shell_.run(words, os::Clock::now() + max_answer_time);
  }

 private:
  RemoteShell shell_;
  std::string folder_;
};

std::string launch_script(const RemoteWatchdog& watchdog, std::vector<std::string> words,
                          const std::vector<std::string>& command) {
  words.insert(words.end(), {"sh", "-c", R"(: >"$0" && exec "$@")", watchdog.path("started")});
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
  const bool has_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
                            tcgetpgrp(STDIN_FILENO) == getpgrp();
  const std::vector<std::string> words = ssh_command(
      destination, launch_script(*watchdog, reserving, command), {has_terminal ? "-t" : "-T"});
  Launcher launcher(MonitorSettings::from_environment());
  const int status = launcher.run(find_program("ssh"), words).status;
  if (const std::optional<int> signal = launcher.stop_signal()) {
    watchdog.reset();
    launcher.reraise_ctrl_c(128 + *signal);
    return 128 + *signal;
  }
  launcher.restore_signal_mask();
  if (status == ssh_has_failed) return status;
  try {
    // The command has ended, and its PID may become another's.
    watchdog->ask({"rm", "-f", watchdog->path("pid")});
    if (status == static_cast<int>(Failure::absent) &&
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
