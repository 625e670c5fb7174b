// Reservations of GPUs, as bound abstract Unix sockets: any user can make and see one, and the
// kernel ends it with its holder. docs/pick.md lists the sockets' names.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"

namespace gwatt::cli {

/// As the holder tells it.
struct Reserver {
  std::string user;  ///< Safe for a terminal.
  unsigned pid = 0;

  [[nodiscard]] std::string in_words() const { return user + " (PID " + std::to_string(pid) + ")"; }
};

/// By the UUID of a GPU or MIG instance, and by a GPU's PCI address; a Jetson with neither is `0`.
/// `simulated` is the snapshot's. Reads one file of /proc, touches no socket and never waits.
std::map<std::string, Reserver> reserved_gpus(bool simulated);

/// This process's dealings with reservations. Within a command that `gwatt pick` runs, the GPUs
/// of that pick count as unreserved, and are shared out again.
class Reservation {
 public:
  explicit Reservation(bool simulated);
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { release(); }

  /// Disturbs nobody.
  [[nodiscard]] bool is_taken(const std::string& name) const;

  /// As `reserved_gpus`, without the picks that this one is within.
  [[nodiscard]] std::map<std::string, Reserver> holders() const;

  /// While the result lives, other launches wait, so that none sees half of a reservation. A turn
  /// that does not come soon is done without: `take` is exclusive anyway.
  [[nodiscard]] os::Descriptor await_turn();

  /// All or nothing. Throws Error if sockets cannot be had.
  [[nodiscard]] bool take(const std::vector<std::string>& names);

  /// Starts a process that holds the reservation too, for the case that gwatt is killed. The
  /// command's pid_t is to be written to the descriptor that this returns. Throws Error.
  int start_keeper();

  /// Sets the variable by which picks within the command know this one.
  void export_token() const;

  /// The keeper is gone when this returns, so that a script's next command finds the GPUs free.
  void release();

 private:
  [[nodiscard]] std::string lock_of(const std::string& name) const;
  [[nodiscard]] os::Descriptor label(pid_t holder) const;
  [[noreturn]] void keep(const os::Descriptor& announcements);

  std::string prefix_;
  std::vector<std::string> outer_tokens_;  ///< Outermost first.
  std::string token_;
  std::string user_;
  std::vector<os::Descriptor> sockets_;
  os::Descriptor label_;
  os::Descriptor to_keeper_;
  pid_t keeper_ = 0;
};

}  // namespace gwatt::cli
