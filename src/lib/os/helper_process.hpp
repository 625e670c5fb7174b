// Starts, talks to and ends helper programs, without disturbing the program that hosts libgwatt.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "lib/os/file.hpp"

namespace gwatt::os {

/// By default helpers are orphaned, since a program that uses the library may wait for all of its
/// children. The gwatt command sets this to true before it starts any helper.
inline bool helpers_are_children = false;

/// A helper program that shares only a packet socket with its caller. Its standard streams are
/// /dev/null, and it has its own session, so that a terminal's signals do not reach it.
class HelperProcess : NonCopyable {
 public:
  /// The helper finds its end of the socket under this descriptor number.
  static constexpr int child_socket = 3;

  /// Starts `program`, which must be gwatt-probe. Throws Error if that fails.
  HelperProcess(const std::string& program, const std::vector<std::string>& arguments,
                std::vector<std::string> environment);
  /// Kills the helper and waits only briefly, since a process that is stuck in the kernel cannot
  /// die.
  ~HelperProcess();

  [[nodiscard]] int socket() const { return socket_.get(); }

  /// Returns false in a forked copy of the caller, which must neither use nor kill the helper.
  [[nodiscard]] bool ours() const;

  /// Kills the helper and returns whether it is gone. It may be called again until it returns true.
  bool end();

 private:
  Descriptor socket_;
  pid_t pid_ = 0;
  pid_t parent_;
  std::optional<double> start_ticks_;
};

/// Returns each variable as NAME=VALUE. The library's threads may read only such a copy, since the
/// program may call setenv at any time.
std::vector<std::string> copy_of_environment();

/// Waits up to `timeout` for a child that is ending. A background thread reaps a slower child, so
/// that it does not stay a zombie for as long as the caller runs.
void reap(pid_t child, Duration timeout);

/// Returns a null-terminated array for exec. The pointers point into `texts`.
std::vector<char*> to_c_string_array(std::vector<std::string>& texts);

struct InheritedFd {
  int descriptor;  ///< The parent's descriptor must come from `socket_pair`.
  int number;      ///< Its number in the child must be at most 3.
};

/// Starts a program in its own session. It gets `inherited_fds`, and /dev/null for its other
/// standard streams. Returns an errno value, or 0.
int spawn_detached(pid_t& pid, std::vector<std::string> words,
                   const std::vector<InheritedFd>& inherited_fds, char* const* environment);

/// Works like `spawn_detached`. Unless `helpers_are_children` is set, gwatt-probe starts the
/// program and exits, so that init adopts it. REQUIRES: `inherited_fds` does not include standard
/// output.
int spawn_helper(pid_t& pid, const std::string& probe, std::vector<std::string> words,
                 std::vector<InheritedFd> inherited_fds, char* const* environment);

/// Implements `gwatt-probe --orphan` for `spawn_helper`.
[[noreturn]] void start_orphan(std::vector<std::string> words);

/// Creates a pair of sockets of a type such as SOCK_SEQPACKET, both numbered 4 or higher. Throws
/// Error.
std::pair<Descriptor, Descriptor> socket_pair(int type);

/// A helper calls this first, to close the descriptors that it has inherited.
void close_descriptors_above(int last);

/// Returns the directory of the program or shared library that contains this code.
std::string own_directory();

}  // namespace gwatt::os
