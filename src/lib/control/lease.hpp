#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/control/devices.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::control {

/// Holds settings on one or more GPUs until it is released or destroyed, or this process ends in
/// any way. For one thread at a time, and not for a fork. Its functions throw Error.
class Lease {
 public:
  /// Changes nothing yet. With several GPUs on the machine, the selection must be there.
  Lease(const Settings& settings, const std::optional<Selection>& selection);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// From now on it takes GPUs that it would refuse for the sake of others.
  void set_override(bool overrides) { overrides_ = overrides; }

  /// Holds exactly these on every GPU, or else what it held before. With none, it only keeps other
  /// leases out. Returns what a user should hear: a value that was snapped, and a clock that was
  /// not reached within half a second. It refuses a GPU that is somebody else's, as
  /// `objections` tells, a lock that is not its own, and a higher power limit.
  std::vector<std::string> hold(const Values& wanted);

  /// Every GPU is put back, even if one cannot be. It may then hold again.
  void release();

  /// What it has set aside by overriding, at its last look.
  [[nodiscard]] const std::vector<std::string>& overridden() const { return overridden_; }

  /// On its first GPU.
  [[nodiscard]] Values held() const;

  /// Why the settings have stopped being held, for a GPU whose guard could not be replaced.
  [[nodiscard]] std::vector<std::string> losses() const;

  [[nodiscard]] std::vector<Device> devices() const;

  /// Of its first GPU, by the order of `knobs`.
  std::vector<KnobState> describe(const Values& wanted);

 private:
  class Member;

  void respect_others();

  Settings settings_;
  std::optional<Selection> selection_;
  bool overrides_ = false;
  std::vector<std::string> overridden_;
  os::Instant looked_at_;
  std::vector<std::shared_ptr<Member>> members_;
};

}  // namespace gwatt::control
