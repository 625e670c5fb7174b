#pragma once

#include <memory>
#include <string>

#include "lib/control/journal.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::control {

/// One knob of one device. Every function throws Error, and only `set` and `restore` write.
class Setting {
 public:
  Setting() = default;
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  virtual ~Setting() = default;

  /// `earlier` is null unless a lease has changed the setting.
  [[nodiscard]] virtual Choices choices(const Saved* earlier) const = 0;

  /// What the device is at now; absent where that says nothing, as for an idle GPU.
  [[nodiscard]] virtual Value actual() const = 0;

  /// Refuses if the present state could not be written back.
  [[nodiscard]] virtual Saved save() const = 0;

  /// What shows that somebody else has set it in a way that `restore` would undo; empty if nothing
  /// does. Asked before a lease's first clock is set.
  [[nodiscard]] virtual std::string foreign_lock() const { return ""; }

  virtual void set(double value, const Saved& earlier) = 0;

  /// What to restore: `earlier`, unless somebody else has set other limits since. `held` is 0 if
  /// the lease has let go, or was in the middle of a change.
  [[nodiscard]] virtual Saved still_wanted(Saved earlier, double /*held*/) const { return earlier; }

  /// Right after any part of `set` or of itself, and goes on past a step that fails.
  virtual void restore(const Saved& earlier) = 0;
};

// Each throws Error if there is no such device, and is null if the device lacks the knob.

std::unique_ptr<Setting> nvml_setting(const std::string& library, const std::string& uuid,
                                      Knob knob);
std::unique_ptr<Setting> jetson_setting(const SystemRoot& root, Knob knob);
std::unique_ptr<Setting> drm_setting(const SystemRoot& root, const std::string& address, Knob knob);

}  // namespace gwatt::control
