// The interface through which the guard reads, changes and restores one setting of any GPU.
#pragma once

#include <memory>
#include <string>

#include "lib/control/journal.hpp"
#include "lib/sources/pci.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::control {

/// Every function throws Error, and only `set` and `restore` change the device.
class DeviceSetting : NonCopyable {
 public:
  virtual ~DeviceSetting() = default;

  /// Returns the allowed values. `earlier` is null unless a lease has changed the setting.
  [[nodiscard]] virtual AllowedValues choices(const SavedState* earlier) const = 0;

  /// Returns the device's current value. It is absent where it has no meaning, as for an idle GPU.
  [[nodiscard]] virtual Value actual() const = 0;

  /// Returns the state for `restore`. Throws Error if that state could not be written back.
  [[nodiscard]] virtual SavedState save() const = 0;

  /// Returns the evidence that somebody else has set a lock that `restore` would undo, or an empty
  /// string. It is called before a lease sets its first clock.
  [[nodiscard]] virtual std::string foreign_lock() const { return ""; }

  virtual void set(double value, const SavedState& earlier) = 0;

  /// Returns `earlier`, unless somebody else has set other limits since. `held` is 0 if the lease
  /// has released the setting, or was in the middle of a change.
  [[nodiscard]] virtual SavedState state_to_restore(SavedState earlier, double /*held*/) const {
    return earlier;
  }

  /// This must work even after an interrupted `set` or `restore`. It continues past a step that
  /// fails.
  virtual void restore(const SavedState& earlier) = 0;
};

// These throw Error if there is no such device, and return null if the device lacks the setting.

std::unique_ptr<DeviceSetting> nvml_setting(const std::string& library, const std::string& uuid,
                                            SettingKind kind);
std::unique_ptr<DeviceSetting> jetson_setting(const SystemRoot& root, SettingKind kind);
std::unique_ptr<DeviceSetting> drm_setting(const SystemRoot& root, const std::string& address,
                                           SettingKind kind);

/// Returns null if amdgpu cannot hold this clock of this chip at one of its levels.
std::unique_ptr<DeviceSetting> amd_clock(const SystemRoot& root, const PciDevice& pci,
                                         bool is_memory);

}  // namespace gwatt::control
