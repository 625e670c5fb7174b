// The lease, which holds GPU clocks and power limits and guarantees that they are restored.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/control/devices.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::control {

/// Holds settings on one or more GPUs until it is released or destroyed, or this process ends in
/// any way. It is not thread-safe, and a forked child must not use it. Its functions throw Error.
class Lease : NonCopyable {
 public:
  /// The constructor changes no setting. `selection` is required if the machine has several GPUs.
  Lease(const MonitorSettings& settings, const std::optional<GpuSelection>& selection);
  ~Lease();

  /// If true, the lease takes GPUs that it would otherwise refuse for the sake of other users.
  void set_override(bool overrides) { overrides_ = overrides; }

  /// Holds exactly `wanted` on every GPU, or on failure keeps what it held before. With no values
  /// it only keeps other leases out. Returns messages about values that were snapped, and about
  /// clocks that were not reached within half a second. It refuses a GPU for which `find_conflicts`
  /// finds any, a clock that somebody else has locked, and a higher power limit.
  std::vector<std::string> hold(const SettingValues& wanted);

  /// Refuses now what `hold` would refuse for the sake of other users.
  void check_conflicts();

  /// From the first call on, the lease ends unless it is renewed every few seconds. So it does not
  /// last while this process is stopped.
  void renew();

  /// Restores every GPU, continuing past any that fails. `hold` may be called again afterwards.
  void release();

  /// Returns the conflicts that the last check found and overrode.
  [[nodiscard]] const std::vector<std::string>& overridden() const { return overridden_; }

  /// Returns the values held on the first GPU.
  [[nodiscard]] SettingValues held() const;

  /// Returns a message for each GPU whose settings are no longer held because its guard could not
  /// be replaced.
  [[nodiscard]] std::vector<std::string> losses() const;

  [[nodiscard]] std::vector<ControlledGpu> devices() const;

  /// Returns the states of the first GPU, in the order of `setting_table`.
  std::vector<SettingState> describe(const SettingValues& wanted);

 private:
  class LeasedGpu;

  MonitorSettings settings_;
  std::optional<GpuSelection> selection_;
  bool overrides_ = false;
  std::vector<std::string> overridden_;
  os::Instant conflicts_checked_at_;
  std::vector<std::shared_ptr<LeasedGpu>> gpus_;
};

}  // namespace gwatt::control
