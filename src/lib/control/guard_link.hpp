#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "lib/control/journal.hpp"
#include "lib/os/file.hpp"

namespace gwatt::control {

/// The guard has ended without an answer.
struct GuardGone : Error {
  GuardGone() : Error(Failure::failed, "gwatt-guard keeps dying. Look at `dmesg`") {}
};

/// A running gwatt-guard, in a session of its own, so that no signal to the caller's group or
/// terminal reaches it. For one thread at a time, but for `wait_for_its_end`.
class GuardProcess {
 public:
  /// The request is on its way before the guard starts, should the caller die meanwhile.
  GuardProcess(const World& world, std::vector<std::string> environment, bool through_sudo,
               const std::string& request);
  GuardProcess(const GuardProcess&) = delete;
  GuardProcess& operator=(const GuardProcess&) = delete;
  /// The guard then puts back what it holds. It is never killed.
  ~GuardProcess();

  void send(const std::string& request) const;

  /// Throws the guard's Error, or GuardGone. After a timeout it has been hung up on.
  std::string receive();

  void hang_up() const;
  void wait_for_its_end() const;

  /// Whether it has given the lease up, rather than died.
  [[nodiscard]] bool was_revoked();

 private:
  os::Descriptor socket_;
  pid_t pid_ = 0;
  bool was_revoked_ = false;
};

/// The way to one device's guard. It starts one as this user and, where that lacks permission,
/// through `sudo -n`; and another if it dies. For one thread at a time.
class GuardLink {
 public:
  GuardLink(World world, std::string device);

  /// Throws Error.
  std::string ask(std::string_view verb, const Values& values = {});

  /// By the order of `knobs`. `wanted` tells which of them are worth root's permission.
  std::vector<KnobState> describe(const Values& wanted = {});

  /// Null if none is running.
  [[nodiscard]] const std::shared_ptr<GuardProcess>& process() const { return process_; }
  void drop_process() { process_.reset(); }

  /// For a journal that root's guard wrote.
  void insist_on_sudo() { through_sudo_ = may_use_sudo(); }

 private:
  std::string exchange(const std::string& request);
  [[nodiscard]] bool may_use_sudo() const;

  World world_;
  std::string device_;
  std::vector<std::string> environment_;  ///< The same for a guard and its replacements.
  bool through_sudo_ = false;
  bool sudo_has_worked_ = false;
  std::shared_ptr<GuardProcess> process_;
};

}  // namespace gwatt::control
