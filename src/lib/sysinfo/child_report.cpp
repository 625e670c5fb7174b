#include "lib/sysinfo/child_report.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>

#include "lib/os/helper_process.hpp"
#include "lib/os/signal_name.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

constexpr std::size_t max_report_size = 1U << 20U, kept_output = 2000;
constexpr std::string_view last_fact("done\0\0", 6);

// Loggers colour their lines even where there is no terminal.
std::string without_colours(std::string output) {
  for (std::size_t at = output.find("\x1b["); at != std::string::npos;
       at = output.find("\x1b[", at)) {
    const std::size_t end = output.find_first_not_of("0123456789;", at + 2);
    if (end != std::string::npos && output[end] == 'm') {
      output.erase(at, end + 1 - at);
    } else {
      ++at;
    }
  }
  return output;
}

// Python runs a sitecustomize.py before a script can take the current directory off its path.
std::vector<std::string> child_environment() {
  constexpr std::string_view python_path = "PYTHONPATH=";
  std::vector<std::string> variables = os::copy_of_environment();
  for (std::string& setting : variables) {
    if (!setting.starts_with(python_path)) continue;
    std::vector<std::string> kept;
    for (const std::string_view entry :
         text::split(std::string_view(setting).substr(python_path.size()), ':')) {
      if (!entry.empty() && os::real_path(std::string(entry)) != os::real_path("."))
        kept.emplace_back(entry);
    }
    setting = std::string(python_path) + text::join(kept, ":");
  }
  return variables;
}

class ReportingChild : NonCopyable {
 public:
  ReportingChild(const std::vector<std::string>& command, char* const* environment) {
    auto [lifeline, their_input] = os::socket_pair(SOCK_STREAM);
    lifeline_ = std::move(lifeline);
    shutdown(lifeline_.get(), SHUT_WR);
    auto [facts, their_facts] = os::socket_pair(SOCK_STREAM);
    auto [output, their_output] = os::socket_pair(SOCK_STREAM);
    facts_ = std::move(facts);
    output_ = std::move(output);
    const int failure = os::spawn_detached(pid_, command,
                                           {{their_input.get(), STDIN_FILENO},
                                            {their_output.get(), STDOUT_FILENO},
                                            {their_output.get(), STDERR_FILENO},
                                            {their_facts.get(), 3}},
                                           environment);
    if (failure == 0) {
      // The child's group gets SIGKILL on any event on its input. The only possible event is the
      // end of this process, however that comes.
      fcntl(their_input.get(), F_SETOWN, -pid_);
      fcntl(their_input.get(), F_SETSIG, SIGKILL);
      fcntl(their_input.get(), F_SETFL, O_ASYNC);
      return;
    }
    pid_ = 0;
    report_.outcome_text = "cannot be started: " + os::describe_errno(failure);
  }
  ~ReportingChild() { stop(); }

  [[nodiscard]] bool is_running() const { return pid_ != 0; }

  void watch(std::vector<pollfd>& sources) const {
    for (const os::Descriptor* source : {&facts_, &output_})
      sources.push_back({source->get(), POLLIN, 0});
  }

  void poll_child() {
    // The exit is checked before reading, so that the last output is not missed. The child is not
    // reaped yet, so that its group's id cannot be reused.
    siginfo_t end{};
    const bool is_gone =
        waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOHANG | WNOWAIT) != 0;
    take(facts_, reported_, max_report_size);
    take(output_, report_.output, kept_output);
    if (is_gone) pid_ = 0;  // The host program has reaped the child.
    if (reported_.ends_with(last_fact)) {
      finish(ChildOutcome::done, "");
    } else if (end.si_pid != 0 && end.si_code != CLD_EXITED) {
      finish(ChildOutcome::crashed, "was killed by " + os::signal_name(end.si_status));
    } else if (end.si_pid != 0 || is_gone) {
      finish(ChildOutcome::crashed,
             is_gone ? "ended early" : "exited with status " + std::to_string(end.si_status));
    }
  }

  void finish(ChildOutcome outcome, std::string how) {
    stop();
    report_.outcome = outcome;
    report_.outcome_text = std::move(how);
    const std::vector<std::string_view> parts = text::split(reported_, '\0');
    for (std::size_t i = 0; i + 2 < parts.size(); i += 2)
      report_.facts.emplace_back(parts[i], parts[i + 1]);
    report_.output = std::string(text::trim(without_colours(report_.output)));
  }

  [[nodiscard]] const ChildReport& report() const { return report_; }

 private:
  // Reads are limited, so that a child's endless output cannot delay the others or the timeout.
  static void take(os::Descriptor& source, std::string& kept, std::size_t max_size) {
    std::array<char, 16384> block{};
    for (int blocks = 0; source && blocks < 64; ++blocks) {
      const ssize_t size = recv(source.get(), block.data(), block.size(), MSG_DONTWAIT);
      if (size == 0) source = {};
      if (size <= 0) return;
      kept.append(block.data(), static_cast<std::size_t>(size));
      kept.erase(0, kept.size() - std::min(kept.size(), max_size));
    }
  }

  // A child that is stuck in a driver cannot die, so the wait is short.
  void stop() {
    const pid_t pid = std::exchange(pid_, 0);
    if (pid == 0) return;
    kill(-pid, SIGKILL);
    os::reap(pid, 500ms);
  }

  pid_t pid_ = 0;
  os::Descriptor lifeline_, facts_, output_;
  std::string reported_;
  ChildReport report_;
};

}  // namespace

std::string ChildReport::fact(std::string_view key) const {
  const std::vector<std::string> values = all(key);
  return values.empty() ? "" : values.back();
}

std::vector<std::string> ChildReport::all(std::string_view key) const {
  std::vector<std::string> values;
  for (const auto& [own, value] : facts) {
    if (own == key) values.push_back(value);
  }
  return values;
}

std::vector<ChildReport> run_children(const std::vector<std::vector<std::string>>& commands,
                                      os::Duration timeout) {
  const os::Instant deadline = os::Clock::now() + timeout;
  std::vector<std::string> variables = child_environment();
  std::deque<ReportingChild> children;
  for (const auto& command : commands)
    children.emplace_back(command, os::to_c_string_array(variables).data());
  while (std::ranges::any_of(children, &ReportingChild::is_running)) {
    std::vector<pollfd> sources;
    for (const ReportingChild& child : children) {
      if (child.is_running()) child.watch(sources);
    }
    // The poll times out, since a child's own children may keep its sockets open after it ends.
    poll(sources.data(), sources.size(), 20);
    for (ReportingChild& child : children) {
      if (child.is_running()) child.poll_child();
      if (child.is_running() && os::Clock::now() >= deadline) {
        child.finish(ChildOutcome::timed_out,
                     "did not finish in " + text::format_number(os::to_seconds(timeout)) + " s");
      }
    }
  }
  return mapped(children, &ReportingChild::report);
}

}  // namespace gwatt::sysinfo
