#include "lib/control/guard/device_controller.hpp"

#include <unistd.h>

#include <ranges>
#include <thread>

namespace gwatt::control {
namespace {

const SavedState* saved_in(const LeaseJournal& journal, SettingKind kind) {
  const auto found = journal.saved.find(kind);
  return found != journal.saved.end() ? &found->second : nullptr;
}

template <class Action>
auto with_setting_in_errors(SettingKind kind, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.failure(),
                "its " + std::string(info_of(kind).title) + " cannot be set: " + error.what());
  }
}

}  // namespace

DeviceController::DeviceController(TargetMachine machine, std::string device, JournalProcess holder,
                                   uid_t user)
    : machine_(std::move(machine)),
      device_(std::move(device)),
      journal_{holder,
               user,
               JournalProcess::of(static_cast<unsigned>(getpid())).value_or(JournalProcess()),
               {},
               {}} {}

DeviceSetting& DeviceController::setting(SettingKind kind) {
  std::unique_ptr<DeviceSetting>& found = settings_[kind];
  if (found) return *found;
  const SystemRoot root(machine_.sysroot);
  if (device_ == "jetson") {
    found = jetson_setting(root, kind);
  } else if (device_.starts_with("GPU-")) {
    found = nvml_setting(machine_.nvml, device_, kind);
  } else {
    found = drm_setting(root, device_, kind);
  }
  if (!found) throw Error(Failure::usage, "this GPU has no such setting");
  return *found;
}

SettingState DeviceController::describe(SettingKind kind) {
  SettingState state;
  try {
    state.actual = setting(kind).actual();
    LeaseJournal known = journal_;
    for (const JournalFile& file : store_ ? std::vector<JournalFile>() : list_journals(machine_)) {
      if (file.device == device_) known = LeaseJournal::read(file.path).value_or(known);
    }
    state.choices = setting(kind).choices(saved_in(known, kind));
  } catch (const Error& error) {
    state.failure = error.failure();
    state.problem = error.what();
  }
  return state;
}

// Locks the device. Returns whether it has restored what a dead holder left.
bool DeviceController::acquire() {
  if (store_) return false;
  try {
    // A guard that runs through sudo keeps its journal in the system's directory.
    for (const JournalFile& file : list_journals(machine_)) {
      if (file.device != device_ || file.path == machine_.journal_path(device_)) continue;
      const std::optional<LeaseJournal> other = LeaseJournal::read(file.path);
      if (other && !other->is_abandoned()) throw held_by_error(*other);
    }
    const std::optional<LeaseJournal> found = store_.emplace(machine_, device_).read();
    if (!found) return false;
    const bool is_ours = found->holder == journal_.holder;
    // A living holder whose guard has died is starting another.
    if (!is_ours && found->holder.is_running()) throw held_by_error(*found);
    journal_.saved = found->saved;
    journal_.held = found->held;
    if (is_ours) {
      is_holding_ = true;
      return false;
    }
    restore_all();
    forget_all();
    return true;
  } catch (const Error&) {
    // The journal is kept for the next attempt.
    store_.reset();
    forget_all();
    throw;
  }
}

// Returns the snapped values, and writes nothing.
SettingValues DeviceController::check(const SettingValues& wanted, OverrideFlags override_flags) {
  if (const auto held = journal_.held.find(SettingKind::power_limit); held != journal_.held.end()) {
    SavedState& earlier = journal_.saved.at(SettingKind::power_limit);
    earlier = setting(SettingKind::power_limit).state_to_restore(earlier, held->second);
  }
  // A guard that died while it changed a clock has left that saved, but not listed as held.
  bool may_be_locked = !override_flags.locks && !journal_.saved.contains(SettingKind::gpu_clock) &&
                       !journal_.saved.contains(SettingKind::mem_clock);
  SettingValues snapped;
  for (const auto& entry : wanted) {
    const SettingKind kind = entry.first;
    AllowedValues choices = with_setting_in_errors(
        kind, [&] { return setting(kind).choices(saved_in(journal_, kind)); });
    if (kind == SettingKind::power_limit && override_flags.power_limit) choices.cap.reset();
    snapped[kind] = choices.snap(kind, entry.second);
    if (kind == SettingKind::power_limit || !std::exchange(may_be_locked, false)) continue;
    if (const std::string sign = setting(kind).foreign_lock(); !sign.empty()) {
      throw Error(Failure::absent,
                  "somebody else has locked its clocks: " + sign +
                      ". The end of a lease would remove that lock. Ask its administrator, or "
                      "take it anyway with --override");
    }
  }
  return snapped;
}

SettingValues DeviceController::hold(const SettingValues& wanted, OverrideFlags override_flags) {
  acquire();
  const SettingValues before = journal_.held;
  SettingValues snapped;
  try {
    snapped = check(wanted, override_flags);
    apply(snapped);
  } catch (const Error& error) {
    try {
      if (!is_holding_) {
        restore_and_unlock();
      } else if (journal_.held != before) {
        apply(before);
      }
    } catch (const Error& second) {
      throw LeaseBroken(error.what() + std::string(". Undoing that failed too: ") + second.what());
    }
    throw;
  }
  is_holding_ = true;
  return snapped;
}

void DeviceController::write_journal(LeaseJournal next) {
  if (store_) store_->write(next);
  journal_ = std::move(next);
}

void DeviceController::apply(const SettingValues& values) {
  // Settings can share a file, so they are only restored together.
  const auto is_dropped = [&](const auto& entry) { return !values.contains(entry.first); };
  const bool drops = std::ranges::any_of(journal_.held, is_dropped);
  if (drops) {
    restore_all();
    journal_.held.clear();
    // Others may change a released setting, so it is saved anew next time. A Jetson keeps its saved
    // state, since heat may hide its limits later.
    if (device_ != "jetson") journal_.saved.clear();
  }
  if (values.empty() || drops) write_journal(journal_);
  for (const auto& [kind, value] : values) set(kind, value);
}

// While a setting is being changed it is not listed as held. Whatever value the device then has
// counts as the lease's doing, and is restored.
void DeviceController::set(SettingKind kind, double value) {
  const bool is_new = !journal_.saved.contains(kind);
  LeaseJournal next = journal_;
  if (is_new) next.saved[kind] = with_setting_in_errors(kind, [&] { return setting(kind).save(); });
  next.held.erase(kind);
  write_journal(next);
  try {
    with_setting_in_errors(kind, [&] { setting(kind).set(value, next.saved.at(kind)); });
  } catch (const Error& error) {
    // A driver that refuses has changed nothing, and would refuse the restore too. Unlocking might
    // even end somebody else's lock. Sysfs files were checked for permission when they were saved.
    const bool was_refused =
        error.failure() == Failure::no_permission || error.failure() == Failure::usage;
    if (is_new && was_refused && device_.starts_with("GPU-")) {
      journal_.saved.erase(kind);
      write_journal(journal_);
    } else {
      // This makes a return to the previous values restore this setting too.
      journal_.held[kind] = 0;
    }
    throw;
  }
  journal_.held[kind] = 0;
  // The actual limit is recorded, so that the driver's rounding does not look like another's
  // change.
  if (kind == SettingKind::power_limit) value = setting(kind).actual().number_or(value);
  journal_.held[kind] = value;
  write_journal(journal_);
}

void DeviceController::restore_all() {
  std::optional<Error> first;
  for (const auto& [kind, earlier] : journal_.saved | std::views::reverse) {
    try {
      const auto held = journal_.held.find(kind);
      DeviceSetting& target = setting(kind);
      target.restore(
          target.state_to_restore(earlier, held != journal_.held.end() ? held->second : 0));
    } catch (const Error& error) {
      if (first) continue;
      first.emplace(error.failure(), "its " + std::string(info_of(kind).title) +
                                         " cannot be put back: " + error.what());
    }
  }
  if (first) throw Error(*first);
}

void DeviceController::forget_all() {
  journal_.saved.clear();
  journal_.held.clear();
  is_holding_ = false;
  if (store_) store_->remove();
}

bool DeviceController::release() {
  const bool had_anything = acquire() || !journal_.saved.empty();
  restore_and_unlock();
  return had_anything;
}

void DeviceController::restore_and_unlock() {
  constexpr int max_tries = 10;
  if (!store_) return;
  for (int tries = 1;; ++tries) {
    try {
      restore_all();
      break;
    } catch (const Error&) {
      if (tries == max_tries) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
  forget_all();
  store_.reset();
}

}  // namespace gwatt::control
