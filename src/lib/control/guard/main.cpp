// gwatt-guard [SYSROOT NVML]: changes one GPU's settings for the process that made its standard
// input, and puts them back when that ends. docs/internals/guard.md has the protocol.

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "lib/control/guard/device_controller.hpp"
#include "lib/control/guard/request.hpp"
#include "lib/control/protocol.hpp"
#include "lib/os/clock.hpp"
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

class GuardServer {
 public:
  GuardServer(TargetMachine machine, const ucred& caller)
      : machine_(std::move(machine)),
        holder_(JournalProcess::of(static_cast<unsigned>(caller.pid)).value_or(JournalProcess())),
        user_(caller.uid),
        is_via_sudo_grant_(caller.uid != geteuid()) {
    // Under `sudo gwatt lock`, the journal names the user who ran sudo.
    const auto sudo_user = text::parse_integer<uid_t>(os::get_env("GWATT_HOLDER_UID").value_or(""));
    if (caller.uid == 0) user_ = sudo_user.value_or(0);
  }

  /// Serves requests until the holder ends or disconnects, or SIGTERM arrives.
  void serve(int signals) {
    while (!is_broken_) {
      std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}}};
      poll(watched.data(), watched.size(), holder_check_milliseconds);
      if (watched[1].revents != 0) return answer(protocol::revoked, "gwatt-guard was told to stop");
      std::array<char, GuardRequest::max_size + 1> request{};
      const ssize_t size = recv(STDIN_FILENO, request.data(), request.size(), MSG_DONTWAIT);
      if (size > 0) handle({request.data(), static_cast<std::size_t>(size)});
      if (size > 0) asked_at_ = os::Clock::now();
      if (needs_renewal_ &&
          os::Clock::now() > asked_at_ + std::chrono::seconds(protocol::renewal_seconds))
        return answer(protocol::revoked, protocol::not_renewed);
      if ((size <= 0 && watched[0].revents != 0) || !holder_.is_running()) return;
    }
  }

  /// Restores the settings. If that fails, the journal is kept.
  void finish() {
    if (controller_) controller_->restore_and_unlock();
  }

 private:
  void handle(std::string_view request) {
    try {
      answer(0, execute(request));
    } catch (const LeaseBroken& error) {
      answer(protocol::revoked, error.what());
      is_broken_ = true;
    } catch (const Error& error) {
      answer(static_cast<int>(error.failure()), error.what());
    } catch (const std::exception& error) {
      answer(static_cast<int>(Failure::failed), error.what());
    }
  }

  std::string execute(std::string_view packet) {
    using enum GuardRequest::RequestVerb;
    const auto [verb, device, values] = GuardRequest::parse(packet, device_);
    device_ = device;
    if (verb == renew) {
      needs_renewal_ = true;
      return "renewed";
    }
    DeviceController& controller =
        controller_ ? *controller_ : controller_.emplace(machine_, device_, holder_, user_);
    if (verb == describe) {
      std::string lines;
      for (const SettingInfo& info : setting_table)
        lines += controller.describe(info.kind).text() + "\n";
      return lines;
    }
    // If the holder died while this guard was starting, the guard restores what its journal lists.
    const OverrideFlags override_flags{verb == override, verb == override && !is_via_sudo_grant_};
    if (verb != release && holder_.is_running())
      return values_text(controller.hold(values, override_flags));
    const bool had_anything = controller.release();
    if (verb != release)
      throw Error(Failure::failed,
                  "gwatt-guard cannot see its caller. Mount this PID namespace's /proc");
    return had_anything ? "restored" : "nothing";
  }

  TargetMachine machine_;
  JournalProcess holder_;
  uid_t user_;
  bool is_via_sudo_grant_;  ///< True if the caller could not change the settings itself.
  std::string device_;
  std::optional<DeviceController> controller_;
  os::Instant asked_at_;
  bool is_broken_ = false, needs_renewal_ = false;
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

int fail(const char* reason) {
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
    return fail("gwatt starts this helper by itself. Run `gwatt lock` instead");
  }
  // The kernel vouches for the caller, and sudo for SUDO_UID.
  const std::optional<std::string> through_sudo = os::get_env("SUDO_UID");
  if (through_sudo || caller.uid != geteuid() || getuid() != geteuid()) {
    if (!arguments.empty()) return fail("for another user it takes no arguments");
    if (through_sudo && through_sudo != std::to_string(caller.uid)) {
      return fail("its input is not from the user who ran sudo");
    }
    clearenv();
  }
  if (!arguments.empty() && arguments.size() != 2) return fail("wrong arguments");
  if (chdir("/") != 0) return fail("cannot leave the caller's directory");
  umask(022);
  os::close_descriptors_above(STDERR_FILENO);
  const int signals = take_over_signals();
  GuardServer guard(arguments.empty() ? TargetMachine() : TargetMachine{arguments[0], arguments[1]},
                    caller);
  guard.serve(signals);
  guard.finish();
  return 0;
}

}  // namespace
}  // namespace gwatt::control

int main(int argc, char** argv) {
  try {
    // _exit skips the driver's exit handlers, which can hang.
    _exit(gwatt::control::run({argv + std::min(argc, 1), argv + argc}));
  } catch (const std::exception& error) {
    return gwatt::control::fail(error.what());
  }
}
