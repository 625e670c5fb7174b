#pragma once

#include <map>
#include <memory>
#include <optional>

#include "lib/control/guard/journal_store.hpp"
#include "lib/control/guard/setting.hpp"

namespace gwatt::control {

/// A change has failed, and so has going back to the values before it.
struct LeaseBroken : Error {
  explicit LeaseBroken(const std::string& message) : Error(Failure::failed, message) {}
};

/// What a holder may set aside of what others have set.
struct Overriding {
  bool locks = false;
  bool power_limit = false;
};

/// Holds one device's settings for one process. A setting is in the journal from before its first
/// write until after it has been put back. Its functions throw Error.
class Keeper {
 public:
  Keeper(World world, std::string device, ProcessMark holder, uid_t user);

  /// Only reads.
  KnobState describe(Knob knob);

  /// Holds exactly these, or what it held before; with none, only the device. Returns them as they
  /// were snapped.
  Values hold(const Values& wanted, Overriding overriding);

  /// Puts back what this holder, or one that is gone, has left. Tells whether there was anything.
  bool release();

  /// Puts back what this guard has in hand. A driver may fail for a moment, so it tries for a
  /// second.
  void let_go();

 private:
  Setting& setting(Knob knob);
  bool acquire();
  Values check(const Values& wanted, Overriding overriding);
  void apply(const Values& values);
  void set(Knob knob, double value);
  void write_journal(Journal next);
  void restore_all();
  void forget_all();

  World world_;
  std::string device_;
  Journal journal_;
  bool is_holding_ = false;
  std::optional<JournalStore> store_;
  std::map<Knob, std::unique_ptr<Setting>> settings_;
};

}  // namespace gwatt::control
