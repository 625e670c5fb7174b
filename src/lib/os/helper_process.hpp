#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "lib/os/file.hpp"

namespace gwatt::os {

/// A program that uses the library may wait for all of its children, so its helpers are not among
/// them. The command sets this before it starts any.
inline bool helpers_are_children = false;

/// A helper program joined to its caller by a packet socket, and by nothing else: its standard
/// streams are /dev/null and it has its own session, so a terminal's signals pass it by.
class HelperProcess {
 public:
  /// The helper's end of the socket.
  static constexpr int child_socket = 3;

  /// `program` is gwatt-probe. Throws Error if it cannot be started.
  HelperProcess(const std::string& program, const std::vector<std::string>& arguments,
                std::vector<std::string> environment);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  /// Kills the helper, and waits only briefly: one that is stuck in the kernel cannot die.
  ~HelperProcess();

  [[nodiscard]] int socket() const { return socket_.get(); }

  /// False in a forked copy of the caller, which must neither use nor kill the helper.
  [[nodiscard]] bool ours() const;

  /// Kills the helper and tells whether it is gone. May be called until it is.
  bool end();

 private:
  Descriptor socket_;
  pid_t pid_ = 0;
  pid_t parent_;
  std::optional<double> start_ticks_;
};

/// Each NAME=VALUE. The library's threads may read only such a copy, since the program may call
/// setenv at any time.
std::vector<std::string> copy_of_environment();

/// Waits that long for a child that is ending. A slower one is left to a thread, so that it does
/// not stay a zombie for as long as the caller runs.
void reap(pid_t child, Duration patience);

/// As exec takes them. They point into the texts.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

struct Handover {
  int descriptor;  ///< One from `socket_pair`.
  int number;      ///< In the child: at most 3.
};

/// Starts a program in a session of its own, with those descriptors, and /dev/null as its other
/// standard streams. Returns an errno value, or 0.
int spawn_detached(pid_t& pid, std::vector<std::string> words,
                   const std::vector<Handover>& handovers, char* const* environment);

/// As `spawn_detached`, but unless `helpers_are_children` gwatt-probe starts the program and ends,
/// which leaves it to init. Its standard output cannot be handed over.
int spawn_helper(pid_t& pid, const std::string& probe, std::vector<std::string> words,
                 std::vector<Handover> handovers, char* const* environment);

/// gwatt-probe's part in that.
[[noreturn]] void start_orphan(std::vector<std::string> words);

/// Of a type such as SOCK_SEQPACKET. Neither has a number below 4. Throws Error.
std::pair<Descriptor, Descriptor> socket_pair(int type);

/// For a helper's first line: closes what it has inherited.
void close_descriptors_above(int last);

/// The directory of the program or shared library that holds this code.
std::string own_directory();

}  // namespace gwatt::os
