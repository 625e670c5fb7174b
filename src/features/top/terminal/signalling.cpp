#include "features/top/terminal/signalling.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "lib/os/process_stat.hpp"
#include "lib/os/signal_name.hpp"

namespace gwatt::app {
namespace {

// Old headers lack it. The number is the same on every architecture.
constexpr long pidfd_send_signal_call = 424;

}  // namespace

Line send_signal(const SignalPrompt& confirmed) {
  const std::string number = std::to_string(confirmed.pid);
  const auto pid = static_cast<pid_t>(confirmed.pid);
  // Opened before the check, so that it cannot be of a later process.
  const os::Descriptor handle = os::open_pidfd(pid);
  const auto stat = read_stat(confirmed.pid);
  if (pid <= 0 || !stat || !stat->start_ticks.present() ||
      stat->start_ticks != confirmed.start_ticks) {
    return {"No signal was sent: process " + number + " has ended", Tone::warning};
  }
  const long result =
      handle ? syscall(pidfd_send_signal_call, handle.get(), confirmed.signal, nullptr, 0)
             : kill(pid, confirmed.signal);
  if (result == 0) {
    return {"Sent " + os::signal_name(confirmed.signal) + " to " + number, Tone::good};
  }
  const std::string cause =
      errno == EPERM ? "only its owner or root may" : os::describe_errno(errno);
  return {"No signal was sent to " + number + ": " + cause, Tone::alarm};
}

}  // namespace gwatt::app
