// Makes and keeps the reservations that control/reservations.hpp reads.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/control/reservations.hpp"
#include "lib/os/file.hpp"

namespace gwatt::app {

/// This process's dealings with reservations. Within a command that `gwatt pick` runs, the GPUs
/// of that pick count as unreserved, and are shared out again.
class Reservation : NonCopyable {
 public:
  explicit Reservation(bool simulated);
  ~Reservation() { release(); }

  /// Disturbs nobody.
  [[nodiscard]] bool is_taken(const std::string& name) const;

  /// As `reserved_gpus`, without the picks that this one is within.
  [[nodiscard]] control::ReservationHolders holders() const;

  /// While the result lives, other launches wait, so that none sees half of a reservation. A turn
  /// that does not come soon is done without: `take` is exclusive anyway.
  [[nodiscard]] os::Descriptor await_turn();

  /// Tells later launches that this one waits for these, in place of those it named before.
  void wait_for(const std::vector<std::string>& names);

  /// Those of these that a launch waits for which came before this one, with its PID.
  [[nodiscard]] std::map<std::string, unsigned> awaited(
      const std::vector<std::string>& names) const;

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

  bool simulated_;
  std::string prefix_;
  std::vector<std::string> outer_tokens_;  ///< Outermost first.
  std::string token_;
  std::string user_;
  std::vector<os::Descriptor> sockets_;
  os::Descriptor label_;
  std::int64_t arrival_ = os::Clock::now().time_since_epoch().count();
  std::map<std::string, os::Descriptor> waits_;  ///< By the sockets' names.
  os::Descriptor to_keeper_;
  pid_t keeper_ = 0;
};

}  // namespace gwatt::app
