#include "lib/control/guard/keeper.hpp"

#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <thread>

namespace gwatt::control {
namespace {

const Saved* saved_in(const Journal& journal, Knob knob) {
  const auto found = journal.saved.find(knob);
  return found != journal.saved.end() ? &found->second : nullptr;
}

template <class Action>
auto about(Knob knob, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.failure(),
                "its " + std::string(info_of(knob).title) + " cannot be set: " + error.what());
  }
}

}  // namespace

Keeper::Keeper(World world, std::string device, ProcessMark holder, uid_t user)
    : world_(std::move(world)),
      device_(std::move(device)),
      journal_{holder,
               user,
               ProcessMark::of(static_cast<unsigned>(getpid())).value_or(ProcessMark()),
               {},
               {}} {}

Setting& Keeper::setting(Knob knob) {
  std::unique_ptr<Setting>& found = settings_[knob];
  if (found) return *found;
  const SystemRoot root(world_.sysroot);
  if (device_ == "jetson") {
    found = jetson_setting(root, knob);
  } else if (device_.starts_with("GPU-")) {
    found = nvml_setting(world_.nvml, device_, knob);
  } else {
    found = drm_setting(root, device_, knob);
  }
  if (!found) throw Error(Failure::usage, "this GPU has no such setting");
  return *found;
}

KnobState Keeper::describe(Knob knob) {
  KnobState state;
  try {
    state.actual = setting(knob).actual();
    Journal known = journal_;
    for (const JournalFile& file : store_ ? std::vector<JournalFile>() : list_journals(world_)) {
      if (file.device == device_) known = Journal::read(file.path).value_or(known);
    }
    state.choices = setting(knob).choices(saved_in(known, knob));
  } catch (const Error& error) {
    state.failure = error.failure();
    state.problem = error.what();
  }
  return state;
}

// Tells whether it has repaired what a dead holder left.
bool Keeper::acquire() {
  if (store_) return false;
  try {
    // A guard that runs through sudo keeps its journal in the system's directory.
    for (const JournalFile& file : list_journals(world_)) {
      if (file.device != device_ || file.path == world_.journal_path(device_)) continue;
      const std::optional<Journal> other = Journal::read(file.path);
      if (other && !other->is_abandoned()) throw held_by(*other);
    }
    const std::optional<Journal> found = store_.emplace(world_, device_).read();
    if (!found) return false;
    const bool is_ours = found->holder == journal_.holder;
    // A living holder whose guard has died is starting another.
    if (!is_ours && found->holder.is_running()) throw held_by(*found);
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
    // The journal stays for whoever tries next.
    store_.reset();
    forget_all();
    throw;
  }
}

// Returns the values snapped, and writes nothing.
Values Keeper::check(const Values& wanted, Overriding overriding) {
  if (const auto held = journal_.held.find(Knob::power_limit); held != journal_.held.end()) {
    Saved& earlier = journal_.saved.at(Knob::power_limit);
    earlier = setting(Knob::power_limit).still_wanted(earlier, held->second);
  }
  bool may_be_locked = !overriding.locks && !journal_.held.contains(Knob::gpu_clock) &&
                       !journal_.held.contains(Knob::mem_clock);
  Values snapped;
  for (const auto& entry : wanted) {
    const Knob knob = entry.first;
    Choices choices = about(knob, [&] { return setting(knob).choices(saved_in(journal_, knob)); });
    if (knob == Knob::power_limit && overriding.power_limit) choices.cap.reset();
    snapped[knob] = choices.snap(knob, entry.second);
    if (knob == Knob::power_limit || !std::exchange(may_be_locked, false)) continue;
    if (const std::string sign = setting(knob).foreign_lock(); !sign.empty()) {
      throw Error(Failure::absent,
                  "somebody else has locked its clocks: " + sign +
                      ". The end of a lease would remove that lock. Ask its administrator, or "
                      "take it anyway with --override");
    }
  }
  return snapped;
}

Values Keeper::hold(const Values& wanted, Overriding overriding) {
  acquire();
  const Values before = journal_.held;
  Values snapped;
  try {
    snapped = check(wanted, overriding);
    apply(snapped);
  } catch (const Error& error) {
    try {
      if (!is_holding_) {
        let_go();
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

void Keeper::write_journal(Journal next) {
  if (store_) store_->write(next);
  journal_ = std::move(next);
}

void Keeper::apply(const Values& values) {
  // Knobs can share a file, so they are put back only together.
  const auto is_dropped = [&](const auto& entry) { return !values.contains(entry.first); };
  const bool drops = std::ranges::any_of(journal_.held, is_dropped);
  if (drops) {
    restore_all();
    journal_.held.clear();
    // What has been let go is somebody else's to set. A Jetson's heat may hide its limits later.
    if (device_ != "jetson") journal_.saved.clear();
  }
  if (values.empty() || drops) write_journal(journal_);
  for (const auto& [knob, value] : values) set(knob, value);
}

// While a knob is being changed it is not among those held. Whatever the device is found at is then
// the lease's doing, and is put back.
void Keeper::set(Knob knob, double value) {
  const bool is_new = !journal_.saved.contains(knob);
  Journal next = journal_;
  if (is_new) next.saved[knob] = about(knob, [&] { return setting(knob).save(); });
  next.held.erase(knob);
  write_journal(next);
  try {
    about(knob, [&] { setting(knob).set(value, next.saved.at(knob)); });
  } catch (const Error& error) {
    // A driver that refuses has changed nothing, and would refuse the undoing too. Unlocking
    // would even end someone else's lock. Files were found writable when they were saved.
    const bool was_refused =
        error.failure() == Failure::no_permission || error.failure() == Failure::usage;
    if (is_new && was_refused && device_.starts_with("GPU-")) {
      journal_.saved.erase(knob);
      write_journal(journal_);
    } else {
      journal_.held[knob] = 0;  // So that going back to the values before puts it back too.
    }
    throw;
  }
  journal_.held[knob] = 0;
  // A driver may round a limit, and must not be taken for somebody else.
  if (knob == Knob::power_limit) value = setting(knob).actual().number().value_or(value);
  journal_.held[knob] = value;
  write_journal(journal_);
}

void Keeper::restore_all() {
  std::optional<Error> first;
  for (const auto& [knob, earlier] : journal_.saved | std::views::reverse) {
    try {
      const auto held = journal_.held.find(knob);
      Setting& target = setting(knob);
      target.restore(target.still_wanted(earlier, held != journal_.held.end() ? held->second : 0));
    } catch (const Error& error) {
      if (first) continue;
      first.emplace(error.failure(), "its " + std::string(info_of(knob).title) +
                                         " cannot be put back: " + error.what());
    }
  }
  if (first) throw Error(*first);
}

void Keeper::forget_all() {
  journal_.saved.clear();
  journal_.held.clear();
  is_holding_ = false;
  if (store_) store_->remove();
}

bool Keeper::release() {
  const bool had_anything = acquire() || !journal_.saved.empty();
  let_go();
  return had_anything;
}

void Keeper::let_go() {
  constexpr int most_tries = 10;
  if (!store_) return;
  for (int tries = 1;; ++tries) {
    try {
      restore_all();
      break;
    } catch (const Error&) {
      if (tries == most_tries) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
  forget_all();
  store_.reset();
}

}  // namespace gwatt::control
