#include "cli/reservation.hpp"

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

#include "model/error.hpp"
#include "os/environment.hpp"
#include "os/process_stat.hpp"
#include "owners/proc_files.hpp"
#include "text/checksum.hpp"
#include "text/unicode.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* tokens_variable = "GWATT_RESERVATIONS";
constexpr std::string_view label_start = "holder,";
constexpr std::string_view nesting_mark = "+";  // An old MIG UUID has slashes.
constexpr os::Duration longest_wait_for_turn = 2s;

std::string short_hash(const std::string& text) {
  return text::hexadecimal(text::checksum_of(text)).substr(4);
}

std::string prefix_for(bool simulated) {
  if (!simulated) return "gwatt/gpu/";
  const std::string directory = os::variable("GWATT_RUNTIME_DIR").value_or("");
  return "gwatt/" + short_hash(os::real_path(directory).value_or(directory)) + "/";
}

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

// By GPU. A nested pick's lock counts too, since it may outlive the outer one's.
std::map<std::string, Reserver> holders_but(const std::vector<std::string>& own_tokens,
                                            const std::string& prefix) {
  const std::string table = os::read_file("/proc/self/net/unix", 1U << 26U).text_or("");
  const std::string start = " @" + prefix;
  std::map<std::string_view, std::string_view> token_by_lock;
  std::map<std::string_view, Reserver> holder_by_token;
  for (const std::string_view line : text::split(table, '\n')) {
    const std::size_t position = line.find(start);
    if (position == std::string_view::npos) continue;
    const std::string_view name = line.substr(position + start.size());
    if (const auto parts = text::split(name, ','); name.starts_with(label_start)) {
      const auto pid = parts.size() > 3 ? text::parse_integer<unsigned>(parts[2]) : std::nullopt;
      if (pid) holder_by_token[parts[1]] = {text::printable(parts[3]), *pid};
    } else if (const auto sides = text::split(name, '='); sides.size() == 2) {
      token_by_lock[sides[0]] = sides[1];
    }
  }
  std::map<std::string, Reserver> holders;
  for (const auto& [lock, token] : token_by_lock) {
    const auto holder = holder_by_token.find(token);
    if (holder == holder_by_token.end() || std::ranges::count(own_tokens, token) > 0) continue;
    holders.emplace(lock.substr(0, lock.find(nesting_mark)), holder->second);
  }
  return holders;
}

void wait_for_end_of(pid_t process) {
  const os::Descriptor handle = os::open_process(process);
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

std::map<std::string, Reserver> reserved_gpus(bool simulated) {
  return holders_but({}, prefix_for(simulated));
}

Reservation::Reservation(bool simulated)
    : prefix_(prefix_for(simulated)),
      token_(short_hash(std::to_string(getpid()) + " " +
                        std::to_string(os::Clock::now().time_since_epoch().count()))) {
  const std::string tokens = os::variable(tokens_variable).value_or("");
  for (const std::string_view token : text::words(tokens)) outer_tokens_.emplace_back(token);
}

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

std::map<std::string, Reserver> Reservation::holders() const {
  return holders_but(outer_tokens_, prefix_);
}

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
  return bound_to(prefix_ + std::string(label_start) +
                  text::join({token_, std::to_string(holder), user_}, ","));
}

bool Reservation::take(const std::vector<std::string>& names) {
  std::vector<os::Descriptor> sockets;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const std::string lock = prefix_ + lock_of(name);
    if (!sockets.emplace_back(bound_to(lock))) return false;
    sockets.push_back(bound_to(lock + "=" + token_));
  }
  sockets_ = std::move(sockets);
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

}  // namespace gwatt::cli
