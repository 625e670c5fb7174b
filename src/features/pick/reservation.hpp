// Makes and holds the GPU reservations that lib/control/reservations.hpp reads.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "lib/control/reservations.hpp"
#include "lib/os/file.hpp"

namespace gwatt::app {

/// One launch's reservation. Inside a command that `gwatt pick` runs, the GPUs of that outer pick
/// count as unreserved, so that nested picks can share them out.
class Reservation : NonCopyable {
 public:
  explicit Reservation(bool simulated);
  ~Reservation() { release(); }

  /// Returns whether the name is reserved. The check does not disturb other launches.
  [[nodiscard]] bool is_taken(const std::string& name) const;

  /// Returns what `reserved_gpus` does, without the outer picks.
  [[nodiscard]] control::ReservationHolders holders() const;

  /// Other launches wait while the result is open, so that none sees half of a reservation. If the
  /// lock does not come soon, the result is closed; that is safe, since `take` is exclusive anyway.
  [[nodiscard]] os::Descriptor acquire_launch_lock();

  /// Tells later launches that this one waits for these GPUs, in place of any that it named before.
  void join_queue(const std::vector<std::string>& names);

  /// Returns those of the names that an earlier launch waits for, each with that launch's PID.
  [[nodiscard]] std::map<std::string, unsigned> earlier_waiters(
      const std::vector<std::string>& names) const;

  /// Reserves all of the names, or none. Throws Error if it cannot create sockets.
  [[nodiscard]] bool take(const std::vector<std::string>& names);

  /// Starts a process that holds the reservation too, in case gwatt is killed. The caller must
  /// write the command's pid_t to the returned descriptor. Throws Error.
  int start_holder_process();

  /// Sets the environment variable by which nested picks recognise this one.
  void export_token() const;

  /// The holder process has ended when this returns, so a script's next command finds the GPUs
  /// free.
  void release();

 private:
  [[nodiscard]] std::string lock_name_of(const std::string& name) const;
  [[nodiscard]] os::Descriptor bind_label(pid_t holder) const;
  [[noreturn]] void run_holder(const os::Descriptor& pid_pipe);

  bool simulated_;
  std::string prefix_;
  std::vector<std::string> outer_tokens_;  ///< The outermost pick comes first.
  std::string token_;
  std::string user_;
  std::vector<os::Descriptor> sockets_;
  os::Descriptor label_socket_;
  std::int64_t arrival_time_ = os::Clock::now().time_since_epoch().count();
  std::map<std::string, os::Descriptor> waits_;  ///< The keys are the sockets' names.
  os::Descriptor to_holder_;
  pid_t holder_pid_ = 0;
};

}  // namespace gwatt::app
