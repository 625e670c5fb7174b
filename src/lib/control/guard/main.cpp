// gwatt-guard [SYSROOT NVML]: changes one GPU's settings for the process that made its standard
// input, and puts them back when that ends. docs/guard.md has the protocol.

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "lib/control/guard/keeper.hpp"
#include "lib/control/guard/request.hpp"
#include "lib/control/protocol.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/helper_process.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

// A fork of the holder can keep the socket open, and Linux 4.9 has no pidfd to wait on.
constexpr int holder_check_milliseconds = 20;

void answer(int status, const std::string& text) {
  const std::string packet = std::to_string(status) + " " + text;
  send(STDIN_FILENO, packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

class Guard {
 public:
  Guard(World world, const ucred& caller)
      : world_(std::move(world)),
        holder_(ProcessMark::of(static_cast<unsigned>(caller.pid)).value_or(ProcessMark())),
        user_(caller.uid),
        is_by_grant_(caller.uid != geteuid()) {
    // Under `sudo gwatt lock`, others should hear who is behind it.
    const auto behind = text::parse_integer<uid_t>(os::variable("GWATT_HOLDER_UID").value_or(""));
    if (caller.uid == 0) user_ = behind.value_or(0);
  }

  /// Until the holder ends or hangs up, or SIGTERM comes.
  void serve(int signals) {
    while (!is_broken_) {
      std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}}};
      poll(watched.data(), watched.size(), holder_check_milliseconds);
      if (watched[1].revents != 0) return answer(protocol::revoked, "gwatt-guard was told to stop");
      std::array<char, Request::longest + 1> request{};
      const ssize_t size = recv(STDIN_FILENO, request.data(), request.size(), MSG_DONTWAIT);
      if (size > 0) handle({request.data(), static_cast<std::size_t>(size)});
      if ((size <= 0 && watched[0].revents != 0) || !holder_.is_running()) return;
    }
  }

  /// If that fails, the journal stays.
  void finish() {
    if (keeper_) keeper_->let_go();
  }

 private:
  void handle(std::string_view request) {
    try {
      answer(0, carry_out(request));
    } catch (const LeaseBroken& error) {
      answer(protocol::revoked, error.what());
      is_broken_ = true;
    } catch (const Error& error) {
      answer(static_cast<int>(error.failure()), error.what());
    } catch (const std::exception& error) {
      answer(static_cast<int>(Failure::failed), error.what());
    }
  }

  std::string carry_out(std::string_view packet) {
    using enum Request::Verb;
    const auto [verb, device, values] = Request::parse(packet, device_);
    device_ = device;
    Keeper& keeper = keeper_ ? *keeper_ : keeper_.emplace(world_, device_, holder_, user_);
    if (verb == describe) {
      std::string lines;
      for (const KnobInfo& info : knobs) lines += keeper.describe(info.knob).text() + "\n";
      return lines;
    }
    // A holder that died while this guard was starting has left its journal to it.
    const Overriding overriding{verb == override, verb == override && !is_by_grant_};
    if (verb != release && holder_.is_running())
      return values_text(keeper.hold(values, overriding));
    const bool had_anything = keeper.release();
    if (verb != release)
      throw Error(Failure::failed,
                  "gwatt-guard cannot see its caller. Mount this PID namespace's /proc");
    return had_anything ? "restored" : "nothing";
  }

  World world_;
  ProcessMark holder_;
  uid_t user_;
  bool is_by_grant_;  ///< The caller could not change the settings itself.
  std::string device_;
  std::optional<Keeper> keeper_;
  bool is_broken_ = false;
};

// Only SIGTERM, as at a shutdown, ends a lease. No other signal that can be blocked does anything.
int take_over_signals() {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

int refuse(const char* reason) {
  std::fprintf(stderr, "gwatt-guard: %s\n", reason);
  return static_cast<int>(Failure::usage);
}

int run(const std::vector<std::string>& arguments) {
  ucred caller{};
  socklen_t size = sizeof caller;
  int type = 0;
  socklen_t type_size = sizeof type;
  if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &type_size) != 0 ||
      type != SOCK_SEQPACKET ||
      getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &caller, &size) != 0) {
    return refuse("gwatt starts this helper by itself. Run `gwatt lock` instead");
  }
  // The kernel vouches for the caller, and sudo for SUDO_UID.
  const std::optional<std::string> through_sudo = os::variable("SUDO_UID");
  if (through_sudo || caller.uid != geteuid() || getuid() != geteuid()) {
    if (!arguments.empty()) return refuse("for another user it takes no arguments");
    if (through_sudo && through_sudo != std::to_string(caller.uid)) {
      return refuse("its input is not from the user who ran sudo");
    }
    clearenv();
  }
  if (!arguments.empty() && arguments.size() != 2) return refuse("wrong arguments");
  if (chdir("/") != 0) return refuse("cannot leave the caller's directory");
  umask(022);
  os::close_descriptors_above(STDERR_FILENO);
  const int signals = take_over_signals();
  Guard guard(arguments.empty() ? World() : World{arguments[0], arguments[1]}, caller);
  guard.serve(signals);
  guard.finish();
  return 0;
}

}  // namespace
}  // namespace gwatt::control

int main(int argc, char** argv) {
  try {
    // The driver's exit handlers can hang.
    _exit(gwatt::control::run({argv + std::min(argc, 1), argv + argc}));
  } catch (const std::exception& error) {
    return gwatt::control::refuse(error.what());
  }
}
