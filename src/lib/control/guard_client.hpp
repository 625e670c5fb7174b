// The caller's side of gwatt-guard, the helper process that changes a GPU's settings and restores
// them.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "lib/control/journal.hpp"
#include "lib/os/file.hpp"

namespace gwatt::control {

/// Thrown when the guard has ended without an answer.
struct GuardGone : Error {
  GuardGone() : Error(Failure::failed, "gwatt-guard keeps dying. Look at `dmesg`") {}
};

/// A running gwatt-guard. It has its own session, so that no signal to the caller's group or
/// terminal reaches it. Only `wait_for_exit` may be called concurrently with other methods.
class GuardProcess : NonCopyable {
 public:
  /// The request is sent before the guard starts, so that it arrives even if the caller dies
  /// meanwhile.
  GuardProcess(const TargetMachine& machine, std::vector<std::string> environment,
               bool through_sudo, const std::string& request);
  /// Closes the connection, upon which the guard restores the settings. The guard is never killed.
  ~GuardProcess();

  void send(const std::string& request) const;

  /// Returns the answer, or throws the guard's Error or GuardGone. A timeout closes the connection.
  std::string receive();

  void hang_up() const;
  void wait_for_exit() const;

  /// Returns whether the guard gave the lease up, rather than died.
  [[nodiscard]] bool was_revoked();

 private:
  os::Descriptor socket_;
  pid_t pid_ = 0;
  bool was_revoked_ = false;
};

/// Sends requests to one device's guard. It starts the guard as this user, or through `sudo -n` if
/// that lacks permission, and starts another if it dies. This class is not thread-safe.
class GuardClient {
 public:
  GuardClient(TargetMachine machine, std::string device);

  /// Sends a request and returns the answer. A guard that replaces a dead one first takes over the
  /// settings held, whatever the request. Throws Error.
  std::string ask(std::string_view verb, const SettingValues& values = {});

  /// Returns the states in the order of `setting_table`. It tries sudo only if one of `wanted`
  /// needs root.
  std::vector<SettingState> describe(const SettingValues& wanted = {});

  /// Returns null if no guard is running.
  [[nodiscard]] const std::shared_ptr<GuardProcess>& process() const { return process_; }
  void drop_process() {
    process_.reset();
    last_hold_.clear();
  }

  /// Uses sudo from the start, which a journal that root's guard wrote requires.
  void force_sudo() { through_sudo_ = may_use_sudo(); }

 private:
  std::string exchange(const std::string& request, bool holds);
  [[nodiscard]] bool may_use_sudo() const;

  TargetMachine machine_;
  std::string device_;
  /// A guard and its replacements get the same environment.
  std::vector<std::string> environment_;
  bool through_sudo_ = false;
  bool sudo_has_worked_ = false;
  std::shared_ptr<GuardProcess> process_;
  std::string last_hold_;  ///< This request set the settings in force, if any are held.
};

}  // namespace gwatt::control
