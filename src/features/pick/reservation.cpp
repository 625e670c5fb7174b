#include "features/pick/reservation.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <set>
#include <thread>

#include "lib/model/error.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using namespace control;

constexpr std::string_view waiter_label = "waiter,";
constexpr os::Duration launch_lock_timeout = 2s;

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
int call_with_address(decltype(&connect) call, const os::Descriptor& socket,
                      const std::string& name) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const std::size_t size = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), length) == 0 ? 0 : errno;
}

// Returns no descriptor if the name is taken. The socket receives nothing, so nobody can fill it.
os::Descriptor bound_to(const std::string& name) {
  os::Descriptor made = new_socket();
  shutdown(made.get(), SHUT_RD);
  const int failure = call_with_address(bind, made, name);
  if (failure != 0 && failure != EADDRINUSE) throw cannot_reserve(failure);
  return failure == 0 ? std::move(made) : os::Descriptor();
}

// Connecting a datagram socket only looks the name up: it cannot block, and queues nothing.
bool is_bound(const std::string& name) {
  return call_with_address(connect, new_socket(), name) == 0;
}

void wait_for_end_of(pid_t process) {
  const os::Descriptor handle = os::open_pidfd(process);
  while (handle && !os::wait_readable(handle.get(), os::Clock::now() + 1h)) {
  }
  if (handle) return;
  while (kill(process, 0) == 0 || errno == EPERM) {  // Linux before 5.3 has no pidfd.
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
  const pid_t holder = std::exchange(holder_pid_, 0);
  if (holder != 0 && waitpid(holder, nullptr, WNOHANG) == 0) {
    kill(holder, SIGKILL);
    waitpid(holder, nullptr, 0);
  }
  label_socket_ = {};
  sockets_.clear();
}

// An outer pick counts only while it holds the GPU: its variable may have outlived it.
std::string Reservation::lock_name_of(const std::string& name) const {
  std::string lock = name;
  for (const std::string& token : outer_tokens_) {
    if (is_bound(text::join({prefix_ + lock, token}, "=")))
      lock = text::join({name, token}, nesting_mark);
  }
  return lock;
}

bool Reservation::is_taken(const std::string& name) const {
  return is_bound(prefix_ + lock_name_of(name));
}

ReservationHolders Reservation::holders() const { return reserved_gpus(simulated_, outer_tokens_); }

os::Descriptor Reservation::acquire_launch_lock() {
  // The user's name is looked up before the lock is taken, since a directory server may be slow.
  if (user_.empty()) user_ = read_user_name(getuid());
  const os::Instant deadline = os::Clock::now() + launch_lock_timeout;
  while (true) {
    os::Descriptor launch_lock = bound_to(prefix_ + "turn");
    if (launch_lock || os::Clock::now() >= deadline) return launch_lock;
    std::this_thread::sleep_for(2ms);
  }
}

os::Descriptor Reservation::bind_label(pid_t holder) const {
  return bound_to(prefix_ + std::string(holder_label) +
                  text::join({token_, std::to_string(holder), user_}, ","));
}

void Reservation::join_queue(const std::vector<std::string>& names) {
  std::map<std::string, os::Descriptor> before = std::exchange(waits_, {});
  for (const std::string& name : names) {
    const std::string address = prefix_ + std::string(waiter_label) +
                                text::join({std::to_string(arrival_time_), std::to_string(getpid()),
                                            short_hash(lock_name_of(name))},
                                           ",");
    waits_.insert(before.extract(address));
    if (!waits_.contains(address)) waits_.emplace(address, bound_to(address));
  }
}

// A stopped waiter, as after Ctrl+Z, is ignored: it would take nothing and block all the others.
std::map<std::string, unsigned> Reservation::earlier_waiters(
    const std::vector<std::string>& names) const {
  std::map<std::string, unsigned> waiters;
  for (const std::string& wait : bound_names(prefix_ + std::string(waiter_label))) {
    const std::vector<std::string_view> parts = text::split(wait, ',');
    if (parts.size() != 3 ||
        text::parse_integer<std::int64_t>(parts[0]).value_or(arrival_time_) >= arrival_time_)
      continue;
    const unsigned pid = text::parse_integer<unsigned>(parts[1]).value_or(0);
    const auto waiter = read_stat(pid);
    if (!waiter || !waiter->is_stopped) waiters.emplace(parts[2], pid);
  }
  std::map<std::string, unsigned> found;
  for (const std::string& name : names) {
    if (const auto waiter = waiters.find(short_hash(lock_name_of(name))); waiter != waiters.end())
      found[name] = waiter->second;
  }
  return found;
}

bool Reservation::take(const std::vector<std::string>& names) {
  std::vector<os::Descriptor> sockets;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const std::string lock = prefix_ + lock_name_of(name);
    if (!sockets.emplace_back(bound_to(lock))) return false;
    sockets.push_back(bound_to(lock + "=" + token_));
  }
  sockets_ = std::move(sockets);
  waits_.clear();
  label_socket_ = bind_label(getpid());
  return true;
}

// The command does not inherit the sockets: it might close them, or leave them to a daemon.
int Reservation::start_holder_process() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_reserve(errno);
  const os::Descriptor pid_pipe(ends[0]);
  to_holder_ = os::Descriptor(ends[1]);
  const pid_t holder = fork();
  if (holder < 0) throw cannot_reserve(errno);
  if (holder == 0) run_holder(pid_pipe);
  holder_pid_ = holder;
  return to_holder_.get();
}

void Reservation::run_holder(const os::Descriptor& pid_pipe) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "gpu-reservation");  // `pkill gwatt` must not match it.
  to_holder_ = {};
  pid_t command = 0;
  while (read(pid_pipe.get(), &command, sizeof command) > 0) {  // It ends when gwatt does.
  }
  if (command == 0) _exit(0);
  try {
    label_socket_ = bind_label(command);
  } catch (const Error&) {
    label_socket_ = {};  // The GPUs stay reserved, but their holder is not known.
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
