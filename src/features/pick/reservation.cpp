#include "features/pick/reservation.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <set>
#include <thread>

#include "lib/model/error.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using namespace std::chrono_literals;
using namespace control;

constexpr std::string_view waiter_label = "waiter,";
constexpr os::Duration longest_wait_for_turn = 2s;

Error cannot_reserve(int failure) {
  return {Failure::failed, "cannot reserve GPUs: " + os::describe_errno(failure) +
                               ". Check `ulimit -a`, and that Unix sockets are allowed here"};
}

os::Descriptor new_socket() {
  os::Descriptor made(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!made) throw cannot_reserve(errno);
  return made;
}

// Calls bind or connect, and returns an errno value or 0.
int at_address(decltype(&connect) call, const os::Descriptor& socket, const std::string& name) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const std::size_t size = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), length) == 0 ? 0 : errno;
}

// No descriptor if the name is another's. The socket receives nothing, so nobody can fill it.
os::Descriptor bound_to(const std::string& name) {
  os::Descriptor made = new_socket();
  shutdown(made.get(), SHUT_RD);
  const int failure = at_address(bind, made, name);
  if (failure != 0 && failure != EADDRINUSE) throw cannot_reserve(failure);
  return failure == 0 ? std::move(made) : os::Descriptor();
}

// Connecting a datagram socket only looks the name up: it cannot block, and queues nothing.
bool is_bound(const std::string& name) { return at_address(connect, new_socket(), name) == 0; }

void wait_for_end_of(pid_t process) {
  const os::Descriptor handle = os::open_pidfd(process);
  while (handle && !os::wait_readable(handle.get(), os::Clock::now() + 1h)) {
  }
  if (handle) return;
  while (kill(process, 0) == 0 || errno == EPERM) {  // Before Linux 5.3.
    const auto stat = read_stat(static_cast<unsigned>(process));
    if (stat && stat->ended) return;
    std::this_thread::sleep_for(100ms);
  }
}

}  // namespace

Reservation::Reservation(bool simulated)
    : simulated_(simulated),
      prefix_(socket_prefix(simulated)),
      outer_tokens_(inherited_tokens()),
      token_(short_hash(std::to_string(getpid()) + " " +
                        std::to_string(os::Clock::now().time_since_epoch().count()))) {}

void Reservation::release() {
  const pid_t keeper = std::exchange(keeper_, 0);
  if (keeper != 0 && waitpid(keeper, nullptr, WNOHANG) == 0) {
    kill(keeper, SIGKILL);
    waitpid(keeper, nullptr, 0);
  }
  label_ = {};
  sockets_.clear();
}

// An outer pick counts only while it holds the GPU: its variable may have outlived it.
std::string Reservation::lock_of(const std::string& name) const {
  std::string lock = name;
  for (const std::string& token : outer_tokens_) {
    if (is_bound(text::join({prefix_ + lock, token}, "=")))
      lock = text::join({name, token}, nesting_mark);
  }
  return lock;
}

bool Reservation::is_taken(const std::string& name) const {
  return is_bound(prefix_ + lock_of(name));
}

ReservationHolders Reservation::holders() const { return reserved_gpus(simulated_, outer_tokens_); }

os::Descriptor Reservation::await_turn() {
  // A directory server may be slow, so it is asked before others have to wait.
  if (user_.empty()) user_ = read_user_name(getuid());
  const os::Instant deadline = os::Clock::now() + longest_wait_for_turn;
  while (true) {
    os::Descriptor turn = bound_to(prefix_ + "turn");
    if (turn || os::Clock::now() >= deadline) return turn;
    std::this_thread::sleep_for(2ms);
  }
}

os::Descriptor Reservation::label(pid_t holder) const {
  return bound_to(prefix_ + std::string(holder_label) +
                  text::join({token_, std::to_string(holder), user_}, ","));
}

void Reservation::wait_for(const std::vector<std::string>& names) {
  std::map<std::string, os::Descriptor> before = std::exchange(waits_, {});
  for (const std::string& name : names) {
    const std::string address =
        prefix_ + std::string(waiter_label) +
        text::join({std::to_string(arrival_), std::to_string(getpid()), short_hash(lock_of(name))},
                   ",");
    waits_.insert(before.extract(address));
    if (!waits_.contains(address)) waits_.emplace(address, bound_to(address));
  }
}

// One that is stopped, as by Ctrl+Z, would take nothing and keep all others waiting.
std::map<std::string, unsigned> Reservation::awaited(const std::vector<std::string>& names) const {
  std::map<std::string, unsigned> waiters;
  for (const std::string& wait : bound_names(prefix_ + std::string(waiter_label))) {
    const std::vector<std::string_view> parts = text::split(wait, ',');
    if (parts.size() != 3 ||
        text::parse_integer<std::int64_t>(parts[0]).value_or(arrival_) >= arrival_)
      continue;
    const unsigned pid = text::parse_integer<unsigned>(parts[1]).value_or(0);
    const auto waiter = read_stat(pid);
    if (!waiter || !waiter->is_stopped) waiters.emplace(parts[2], pid);
  }
  std::map<std::string, unsigned> found;
  for (const std::string& name : names) {
    if (const auto waiter = waiters.find(short_hash(lock_of(name))); waiter != waiters.end())
      found[name] = waiter->second;
  }
  return found;
}

bool Reservation::take(const std::vector<std::string>& names) {
  std::vector<os::Descriptor> sockets;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const std::string lock = prefix_ + lock_of(name);
    if (!sockets.emplace_back(bound_to(lock))) return false;
    sockets.push_back(bound_to(lock + "=" + token_));
  }
  sockets_ = std::move(sockets);
  waits_.clear();
  label_ = label(getpid());
  return true;
}

// The command does not inherit the sockets: it might close them, or leave them to a daemon.
int Reservation::start_keeper() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_reserve(errno);
  const os::Descriptor announcements(ends[0]);
  to_keeper_ = os::Descriptor(ends[1]);
  const pid_t keeper = fork();
  if (keeper < 0) throw cannot_reserve(errno);
  if (keeper == 0) keep(announcements);
  keeper_ = keeper;
  return to_keeper_.get();
}

void Reservation::keep(const os::Descriptor& announcements) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "gpu-reservation");  // So that `pkill gwatt` passes it by.
  to_keeper_ = {};
  pid_t command = 0;
  while (read(announcements.get(), &command, sizeof command) > 0) {  // Until gwatt is gone.
  }
  if (command == 0) _exit(0);
  try {
    label_ = label(command);
  } catch (const Error&) {
    label_ = {};  // The GPUs stay reserved, by nobody known.
  }
  wait_for_end_of(command);
  _exit(0);
}

void Reservation::export_token() const {
  std::vector<std::string> tokens = outer_tokens_;
  tokens.push_back(token_);
  setenv(tokens_variable, text::join(tokens, " ").c_str(), 1);
}

}  // namespace gwatt::app
