#include "features/run/launcher.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "lib/os/environment.hpp"
#include "lib/os/helper_process.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/sources/system_root.hpp"
#include "lib/text/secrets.hpp"

namespace gwatt::app {
namespace {

constexpr std::array stop_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// Schedulers send these to ask for a checkpoint, or to warn of a limit.
constexpr std::array other_signals{SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGWINCH, SIGURG};

// A signal that gwatt was started to ignore, as under nohup, is passed on and stops nothing.
bool is_stop(int signal) {
  struct sigaction action{};
  return contains(stop_signals, signal) && sigaction(signal, nullptr, &action) == 0 &&
         action.sa_handler != SIG_IGN;
}

// Each of `others` is a NAME=VALUE that replaces or adds a variable.
std::vector<std::string> environment_with(const std::vector<std::string>& others) {
  std::vector<std::string> all = os::copy_of_environment();
  for (const std::string& variable : others) {
    const std::string name = variable.substr(0, variable.find('=') + 1);
    std::erase_if(all, [&](const std::string& entry) { return entry.starts_with(name); });
    all.push_back(variable);
  }
  return all;
}

int take_signal(const sigset_t& signals, os::Duration wait) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(wait);
  const timespec timeout{seconds.count(), (wait - seconds).count()};
  return sigtimedwait(&signals, nullptr, &timeout);
}

std::uint64_t signals_pending_in(pid_t process) {
  const std::string status =
      os::read_file(proc_directory(static_cast<unsigned>(process)) + "/status").text_or("");
  return text::parse_integer<std::uint64_t>(text::line_after(status, "ShdPnd:").value_or(""), 16)
      .value_or(0);
}

const char* remedy_for_missing(const std::string& name) {
  if (text::contains(name, " ")) return "Leave out the quotes, or put `sh -c` before them";
  const std::size_t sign = name.find('=');
  const bool is_assignment = sign != std::string::npos && sign > 0 && sign < name.find('/');
  return is_assignment ? "Put that assignment before `gwatt`" : "Check its spelling, and PATH";
}

}  // namespace

std::string find_program(const std::string& name) {
  std::vector<std::string> candidates{name};
  if (!text::contains(name, "/")) {
    candidates.clear();
    const std::string path = os::get_env("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
    for (const std::string_view directory : text::split(path, ':')) {
      if (!name.empty())
        candidates.push_back(std::string(directory.empty() ? "." : directory) + "/" + name);
    }
  }
  std::string refused;
  for (const std::string& candidate : candidates) {
    struct stat status{};
    if (stat(candidate.c_str(), &status) != 0) continue;
    if (S_ISREG(status.st_mode) && access(candidate.c_str(), X_OK) == 0) return candidate;
    if (refused.empty() && (S_ISREG(status.st_mode) || candidate == name)) refused = candidate;
  }
  if (!refused.empty()) {
    throw CannotRun(126,
                    refused + " is not executable. Put its interpreter first, or use chmod +x");
  }
  throw CannotRun(127, "command not found: " + name + ". " + remedy_for_missing(name));
}

std::string command_line(const std::vector<std::string>& words) {
  return text::join(mapped(text::without_secrets(words), text::shell_quote), " ");
}

Launcher::Launcher(const MonitorSettings& settings, std::optional<SudoCaller> user)
    : settings_(settings.variables_to_change()),
      user_(std::move(user)),
      ignored_children_(std::signal(SIGCHLD, SIG_DFL) == SIG_IGN) {
  sigemptyset(&handled_signals_);
  for (const int signal : stop_signals) sigaddset(&handled_signals_, signal);
  for (const int signal : other_signals) sigaddset(&handled_signals_, signal);
  sigaddset(&handled_signals_, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &handled_signals_, &original_mask_);
}

// The kernel does not say whether a signal went to gwatt alone or to its whole group, and a second
// SIGINT or SIGTERM makes many programs give up their clean exit. So the signal probe, an idle
// `cat` in the group, keeps them pending for gwatt to see. `pkill gwatt` does not match it.
void Launcher::start_signal_probe() {
  std::array<int, 2> ends{};
  if (signal_probe_ != 0 || pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const os::Descriptor read_end(ends[0]);
  signal_probe_input_ = os::Descriptor(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, read_end.get(), STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
  }
  std::vector<std::string> words{"cat"};
  std::array<char*, 1> no_variables{};
  if (posix_spawn(&signal_probe_, "/bin/cat", &actions, nullptr,
                  os::to_c_string_array(words).data(), no_variables.data()) != 0) {
    signal_probe_ = 0;
  }
  posix_spawn_file_actions_destroy(&actions);
}

void Launcher::end_signal_probe() {
  if (signal_probe_ == 0) return;
  kill(signal_probe_, SIGKILL);
  waitpid(std::exchange(signal_probe_, 0), nullptr, 0);
}

bool Launcher::has_reached_command(const siginfo_t& signal, pid_t command) {
  const bool is_in_our_group = getpgid(command) == getpgrp();
  if (signal_probe_ == 0) return is_in_our_group && signal.si_code == SI_KERNEL;
  std::this_thread::sleep_for(10ms);  // Some senders go from one process to the next.
  if (const std::uint64_t pending = signals_pending_in(signal_probe_); pending != 0) {
    group_signals_ |= pending;
    end_signal_probe();
    start_signal_probe();
  }
  const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(signal.si_signo - 1);
  if ((std::exchange(group_signals_, group_signals_ & ~bit) & bit) == 0) return false;
  sigset_t same;
  sigemptyset(&same);
  sigaddset(&same, signal.si_signo);
  take_signal(same, {});  // `timeout` sends it to gwatt, and then to the group.
  return is_in_our_group;
}

// A signal to the group from before the fork has reached the probe, but not the command. The
// command still has all signals blocked, so one that did reach it is delivered only once.
void Launcher::forward_early_signals(pid_t command) {
  const timespec no_wait{};
  for (siginfo_t signal{}; sigtimedwait(&handled_signals_, &signal, &no_wait) > 0;) {
    if (signal.si_signo == SIGCHLD) continue;
    if (is_stop(signal.si_signo)) stop_signal_ = signal.si_signo;
    std::ignore = has_reached_command(signal, command);  // This clears the probe's record.
    kill(command, signal.si_signo);
  }
}

Launcher::ExitStatus Launcher::run(const std::string& program, std::vector<std::string> words,
                                   const std::vector<std::string>& variables) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // Orphans stay in the tree that is measured.
  end_signal_probe();                // Its signals are of an earlier command.
  group_signals_ = 0;
  start_signal_probe();
  auto [start_gate, child_gate] = os::socket_pair(SOCK_STREAM);
  std::vector<std::string> changed = user_ ? user_->variables : std::vector<std::string>();
  append_all(changed, settings_);
  append_all(changed, variables);
  std::vector<std::string> all_variables = environment_with(changed);
  const std::vector<char*> arguments = os::to_c_string_array(words);
  const std::vector<char*> environment = os::to_c_string_array(all_variables);
  const std::string exec_failure =
      "gwatt: cannot run the command. Check the interpreter in its first line\n";
  const pid_t command = fork();
  if (command < 0) throw CannotRun(126, "cannot start the command: " + os::describe_errno(errno));
  if (command == 0) {
    const pid_t own = getpid();
    if (pid_pipe_ >= 0) os::write_all(pid_pipe_, {reinterpret_cast<const char*>(&own), sizeof own});
    start_gate = {};
    char nothing = 0;
    std::ignore = read(child_gate.get(), &nothing, 1);
    if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
    pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
    if (redirects_output_) dup2(STDERR_FILENO, STDOUT_FILENO);
    if (user_ && !user_->switch_to()) _exit(126);
    execvpe(program.c_str(), arguments.data(), environment.data());
    const int status = errno == ENOENT ? 127 : 126;
    os::write_all(STDERR_FILENO, exec_failure);
    _exit(status);
  }
  forward_early_signals(command);
  shutdown(start_gate.get(), SHUT_WR);
  return wait_for(command);
}

// Forwards signals to the command until it ends.
Launcher::ExitStatus Launcher::wait_for(pid_t command) {
  while (true) {
    int status = 0;
    rusage usage{};
    const pid_t ended = wait4(-1, &status, WNOHANG, &usage);
    if (ended == command) {
      stop_signal();
      const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      return {signal != 0 ? 128 + signal : WEXITSTATUS(status), signal,
              static_cast<double>(usage.ru_maxrss) / 1024};
    }
    if (ended == signal_probe_) signal_probe_ = 0;
    siginfo_t signal{};
    if (ended > 0 || sigwaitinfo(&handled_signals_, &signal) <= 0 || signal.si_signo == SIGCHLD)
      continue;
    if (is_stop(signal.si_signo)) stop_signal_ = signal.si_signo;
    const bool has_reached = has_reached_command(signal, command);
    if (!forward_ && !has_reached) kill(command, signal.si_signo);
    if (forward_ && !forward_(signal.si_signo, has_reached)) kill(command, SIGKILL);
  }
}

void Launcher::reraise_ctrl_c(int status) const {
  const std::string parent = proc_directory(static_cast<unsigned>(getppid()));
  const std::vector<std::string_view> shells = text::words("sh bash dash zsh ksh");
  const std::string program = base_name(os::read_link(parent + "/exe").value_or(""));
  if (status != 128 + SIGINT || stop_signal_ != SIGINT || !contains(shells, program)) return;
  std::signal(SIGINT, SIG_DFL);
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
  std::raise(SIGINT);
}

void Launcher::restore_signal_mask() {
  while (take_signal(handled_signals_, {}) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<int> Launcher::stop_signal(os::Duration wait) {
  while (!stop_signal_) {
    const int signal = take_signal(handled_signals_, std::exchange(wait, {}));
    if (signal <= 0) break;
    if (is_stop(signal)) stop_signal_ = signal;
  }
  return stop_signal_;
}

}  // namespace gwatt::app
