// The guard's core: it applies one device's settings, journals them and restores them.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "lib/control/guard/journal_store.hpp"
#include "lib/control/guard/setting.hpp"

namespace gwatt::control {

/// Thrown when a change has failed, and going back to the previous values has failed too.
struct LeaseBroken : Error {
  explicit LeaseBroken(const std::string& message) : Error(Failure::failed, message) {}
};

/// Says which of other people's settings a holder may override.
struct OverrideFlags {
  bool locks = false;
  bool power_limit = false;
};

/// Holds one device's settings for one process. A setting is in the journal from before its first
/// write until after it has been restored. Its functions throw Error.
class DeviceController {
 public:
  DeviceController(TargetMachine machine, std::string device, JournalProcess holder, uid_t user);

  /// This changes nothing.
  SettingState describe(SettingKind kind);

  /// Holds exactly `wanted`, or on failure keeps what it held before. With no values it only holds
  /// the device. Returns the values after snapping.
  SettingValues hold(const SettingValues& wanted, OverrideFlags override_flags);

  /// Restores what this holder, or a dead one, has changed. Returns whether there was anything to
  /// restore.
  bool release();

  /// Restores what this guard has changed. A driver may fail briefly, so it retries for a second.
  void restore_and_unlock();

 private:
  DeviceSetting& setting(SettingKind kind);
  bool acquire();
  SettingValues check(const SettingValues& wanted, OverrideFlags override_flags);
  void apply(const SettingValues& values);
  void set(SettingKind kind, double value);
  void write_journal(LeaseJournal next);
  void restore_all();
  void forget_all();

  TargetMachine machine_;
  std::string device_;
  LeaseJournal journal_;
  bool is_holding_ = false;
  std::optional<JournalStore> store_;
  std::map<SettingKind, std::unique_ptr<DeviceSetting>> settings_;
};

}  // namespace gwatt::control
