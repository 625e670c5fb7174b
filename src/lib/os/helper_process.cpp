#include "lib/os/helper_process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <tuple>

#include "lib/model/error.hpp"
#include "lib/os/background.hpp"
#include "lib/os/linux_compat.hpp"
#include "lib/os/process_stat.hpp"

namespace gwatt::os {
namespace {

// If the caller closed a standard stream, a new socket would take its number and get its output.
Descriptor above_reserved_numbers(const Descriptor& descriptor) {
  return Descriptor(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, HelperProcess::child_socket + 1));
}

}  // namespace

int spawn_detached(pid_t& pid, std::vector<std::string> words,
                   const std::vector<InheritedFd>& inherited_fds, char* const* environment) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  for (const auto [descriptor, number] : inherited_fds)
    posix_spawn_file_actions_adddup2(&actions, descriptor, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  if (posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID) != 0) {
    // glibc before 2.26 lacks SETSID, but a new process group also keeps a terminal's signals away.
    // Without vfork such a glibc would copy the caller's memory and run its fork handlers.
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_USEVFORK);
  }

  const std::vector<char*> argv = to_c_string_array(words);
  const int failure = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

int spawn_helper(pid_t& pid, const std::string& probe, std::vector<std::string> words,
                 std::vector<InheritedFd> inherited_fds, char* const* environment) {
  if (helpers_are_children)
    return spawn_detached(pid, std::move(words), inherited_fds, environment);
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  inherited_fds.push_back({theirs.get(), STDOUT_FILENO});
  words.insert(words.begin(), {probe, "--orphan"});
  pid_t intermediate = 0;
  if (const int failure =
          spawn_detached(intermediate, std::move(words), inherited_fds, environment))
    return failure;
  while (waitpid(intermediate, nullptr, 0) < 0 && errno == EINTR) {
  }
  std::array<int, 2> outcome{ECHILD, 0};
  recv(ours.get(), outcome.data(), sizeof outcome, MSG_DONTWAIT);
  pid = outcome[1];
  return outcome[0];
}

void start_orphan(std::vector<std::string> words) {
  const Descriptor input = above_reserved_numbers(Descriptor(STDIN_FILENO));
  pid_t pid = 0;
  const int failure = spawn_detached(pid, std::move(words), {{input.get(), STDIN_FILENO}}, environ);
  const std::array outcome{failure, pid};
  send(STDOUT_FILENO, outcome.data(), sizeof outcome, MSG_NOSIGNAL);
  _exit(0);
}

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data());
  std::pair pair{above_reserved_numbers(Descriptor(ends[0])),
                 above_reserved_numbers(Descriptor(ends[1]))};
  if (!pair.first || !pair.second)
    throw Error(Failure::failed, "cannot start a helper: " + describe_errno(EMFILE));
  return pair;
}

HelperProcess::HelperProcess(const std::string& program, const std::vector<std::string>& arguments,
                             std::vector<std::string> environment)
    : parent_(getpid()) {
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  socket_ = std::move(ours);
  std::vector<std::string> words{program};
  words.insert(words.end(), arguments.begin(), arguments.end());
  if (const int failure =
          spawn_helper(pid_, program, std::move(words), {{theirs.get(), child_socket}},
                       to_c_string_array(environment).data());
      failure != 0) {
    throw Error(Failure::failed, "cannot start " + program + ": " + describe_errno(failure));
  }
  if (const auto stat = read_stat(static_cast<unsigned>(pid_)))
    start_ticks_ = stat->start_ticks.number();
}

HelperProcess::~HelperProcess() {
  if (ours() && !end()) reap(pid_, 50ms);
}

bool HelperProcess::ours() const { return getpid() == parent_; }

bool HelperProcess::end() {
  // The helper is checked before it is killed, since its PID may be reused if another process has
  // reaped it. An orphan is still the caller's child if the caller is a container's first process.
  const auto still_runs = [&] {
    const std::optional<ProcessStat> stat = read_stat(static_cast<unsigned>(pid_));
    const bool is_same = stat && stat->start_ticks.number() == start_ticks_;
    const pid_t reaped = is_same || helpers_are_children ? waitpid(pid_, nullptr, WNOHANG) : -1;
    return reaped == 0 || (reaped < 0 && is_same && (!stat->ended || stat->threads > 1));
  };
  if (pid_ != 0 && !still_runs()) pid_ = 0;
  if (pid_ != 0) kill(pid_, SIGKILL);
  return pid_ == 0;
}

std::vector<std::string> copy_of_environment() {
  std::vector<std::string> variables;
  // `environ` is null after clearenv.
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    variables.emplace_back(*entry);
  }
  return variables;
}

void reap(pid_t child, Duration timeout) {
  const Instant deadline = Clock::now() + timeout;
  while (waitpid(child, nullptr, WNOHANG) == 0) {
    if (Clock::now() >= deadline) {
      std::ignore = run_in_background([child] { waitpid(child, nullptr, 0); });
      return;
    }
    std::this_thread::sleep_for(100us);
  }
}

std::vector<char*> to_c_string_array(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void close_descriptors_above(int last) {
  const int first = last + 1;
  if (syscall(SYS_close_range, first, UINT_MAX, 0) == 0) return;
  for (const std::string& name : list_directory("/proc/self/fd")) {
    if (const int number = std::stoi(name); number >= first) close(number);
  }
}

std::string own_directory() {
  static const char anchor = 0;
  Dl_info symbol{};
  void* object = nullptr;
  std::string path = "/proc/self/exe";
  if (dladdr1(&anchor, &symbol, &object, RTLD_DL_LINKMAP) != 0) {
    // The main program has no name in the loader's list.
    const std::string_view name = static_cast<const link_map*>(object)->l_name;
    if (!name.empty()) path = name;
  }
  path = real_path(path).value_or(path);
  return path.substr(0, path.rfind('/'));
}

}  // namespace gwatt::os
