#include "lib/control/lease.hpp"

#include <mutex>
#include <thread>

#include "lib/control/guard_link.hpp"
#include "lib/control/neighbours.hpp"
#include "lib/os/background.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

using namespace std::chrono_literals;

constexpr os::Duration longest_switch = 500ms;

template <class Action>
auto on(const Device& device, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.failure(), device.title() + ": " + error.what(), error.details());
  }
}

KnobState as_allowed(Knob knob, KnobState state, bool overrides) {
  if (overrides && knob == Knob::power_limit && state.choices) state.choices->cap.reset();
  return state;
}

}  // namespace

/// One GPU, with a thread that replaces its guard if that dies.
class Lease::Member : public std::enable_shared_from_this<Member> {
 public:
  Member(const World& world, Device target) : device(std::move(target)), link_(world, device.id) {}

  const Device device;

  std::vector<KnobState> describe(const Values& wanted) {
    const std::lock_guard lock(mutex_);
    return on(device, [&] { return link_.describe(wanted); });
  }

  void check(const Values& wanted, bool overrides) {
    const std::vector<KnobState> states = describe(wanted);
    for (const auto& [knob, value] : wanted) {
      const KnobState state =
          as_allowed(knob, states.at(static_cast<std::size_t>(knob)), overrides);
      if (!state.choices) {
        throw Error(state.failure, device.title() + ": its " + std::string(info_of(knob).title) +
                                       " cannot be set: " + state.problem);
      }
      on(device, [&, &choices = *state.choices, which = knob, asked = value] {
        return choices.snap(which, asked);
      });
    }
  }

  void hold(const Values& wanted, bool overrides) {
    const std::lock_guard lock(mutex_);
    verb_ = overrides ? "override" : "hold";
    drop_revoked_guard();
    try {
      held_ = parse_values(on(device, [&] { return link_.ask(verb_, wanted); })).value_or(wanted);
    } catch (const Error&) {
      may_hold_ = may_hold_ || (link_.process() && link_.process()->was_revoked());
      throw;
    }
    may_hold_ = true;
    loss_.clear();
    if (!is_watched_)
      is_watched_ = os::run_in_background([self = shared_from_this()] { self->watch(); });
  }

  // After a failure the guard stays, to try again when asked or when this process ends.
  void release() {
    const std::lock_guard lock(mutex_);
    held_.reset();
    drop_revoked_guard();
    try {
      if (may_hold_) link_.ask("release");
    } catch (const Error& error) {
      // Someone else has taken it since it was lost, and so put it back.
      if (error.failure() != Failure::absent || loss_.empty()) {
        throw Error(error.failure(),
                    device.title() + ": " + error.what() +
                        ". If that lasts, run `gwatt restore` once this program has ended",
                    error.details());
      }
    }
    may_hold_ = false;
    drop_guard();
  }

  void abandon() {
    const std::lock_guard lock(mutex_);
    drop_guard();
  }

  /// Absent unless it holds the device.
  std::optional<Values> held() const {
    const std::lock_guard lock(mutex_);
    return held_;
  }

  std::string loss() const {
    const std::lock_guard lock(mutex_);
    return loss_;
  }

  /// What the device is at, for each knob at which it is not what is held.
  Values shortfalls() {
    const std::vector<KnobState> states = describe({});
    Values missed;
    for (const auto& [knob, value] : held().value_or(Values())) {
      const double actual =
          states.at(static_cast<std::size_t>(knob)).actual.number().value_or(value);
      if (std::abs(actual - value) > std::max(1.0, 0.005 * value)) missed[knob] = actual;
    }
    return missed;
  }

 private:
  void drop_guard() {
    if (link_.process()) link_.process()->hang_up();
    link_.drop_process();
  }

  void drop_revoked_guard() {
    if (!link_.process() || !link_.process()->was_revoked()) return;
    loss_ = device.title() + ": the lease ended early, because its guard had to stop";
    held_.reset();
    drop_guard();
  }

  void watch() {
    std::unique_lock lock(mutex_);
    while (held_) {
      std::shared_ptr<GuardProcess> guard = link_.process();
      lock.unlock();
      if (guard) guard->wait_for_its_end();
      lock.lock();
      if (guard != link_.process()) continue;
      guard.reset();
      drop_revoked_guard();
      if (!held_) break;
      const Values values = *held_;
      try {
        drop_guard();
        link_.ask(verb_, values);
      } catch (const std::exception& error) {
        loss_ = device.title() + ": the lease ended early, because " + error.what();
        held_.reset();
      }
    }
    is_watched_ = false;
  }

  mutable std::mutex mutex_;
  GuardLink link_;
  std::optional<Values> held_;
  std::string_view verb_ = "hold";
  std::string loss_;
  bool may_hold_ = false;  ///< A journal of ours may be there, even if nothing is held.
  bool is_watched_ = false;
};

Lease::Lease(const Settings& settings, const std::optional<Selection>& selection)
    : settings_(settings), selection_(selection) {
  const std::vector<Device> found = find_devices(settings, selection);
  if (found.empty()) throw Error(Failure::absent, "there is no GPU to lock. `gwatt` tells why");
  if (!selection && found.size() > 1) {
    throw Error(Failure::usage,
                "this machine has " + std::to_string(found.size()) +
                    " GPUs, which others may be using. Name yours with --gpu, or "
                    "gpu= in a program. Under `gwatt pick` or Slurm, `--gpu visible` names "
                    "those in CUDA_VISIBLE_DEVICES");
  }
  const World world = world_of(settings);
  for (const Device& device : found) {
    if (device.id.empty())
      throw Error(Failure::absent, device.title() + " does not answer. See `gwatt`");
    members_.push_back(std::make_shared<Member>(world, device));
  }
}

Lease::~Lease() {
  try {
    release();
  } catch (const std::exception&) {
    for (const auto& member : members_) member->abandon();
  }
}

// While it holds a GPU, a neighbour is looked for at most once a second.
void Lease::respect_others() {
  if (members_.front()->held() && os::Clock::now() < looked_at_ + 1s) return;
  std::vector<std::string> found = objections(settings_, selection_, devices());
  if (!found.empty() && !overrides_) {
    throw Error(Failure::absent,
                text::join(found, "; ") +
                    ". Settings act on all work on a GPU. Take another, or take it anyway with "
                    "--override (override=True in a program)");
  }
  overridden_ = std::move(found);
  looked_at_ = os::Clock::now();
}

std::vector<std::string> Lease::hold(const Values& wanted) {
  for (const auto& member : members_) member->check(wanted, overrides_);
  if (!wanted.empty()) respect_others();
  std::vector<std::optional<Values>> before;
  try {
    for (const auto& member : members_) {
      const std::optional<Values> held = member->held();
      member->hold(wanted, overrides_);
      before.push_back(held);
    }
  } catch (const Error&) {
    auto member = members_.begin();
    for (const std::optional<Values>& held : before) {
      held ? (*member)->hold(*held, overrides_) : (*member)->release();
      ++member;
    }
    throw;
  }
  std::vector<std::string> notices;
  const os::Instant deadline = os::Clock::now() + longest_switch;
  for (const auto& member : members_) {
    const std::string whose = member->device.title() + ": ";
    const Values held = member->held().value_or(Values());
    for (const auto& [knob, value] : held) {
      if (value != wanted.at(knob))
        notices.push_back(whose + snap_notice(knob, wanted.at(knob), value));
    }
    Values missed;
    while (!(missed = member->shortfalls()).empty() && os::Clock::now() < deadline) {
      std::this_thread::sleep_for(10ms);
    }
    for (const auto& [knob, actual] : missed) {
      notices.push_back(whose + "its " + std::string(info_of(knob).title) + " has not reached " +
                        with_unit(knob, held.at(knob)) + ", and is at " + with_unit(knob, actual) +
                        (actual < held.at(knob)
                             ? ". Heat, power or idleness may hold it there"
                             : ". The firmware or another program may hold it there"));
    }
  }
  return notices;
}

void Lease::release() {
  std::optional<Error> first;
  for (const auto& member : members_) {
    try {
      member->release();
    } catch (const Error& error) {
      if (!first) first = error;
    }
  }
  if (first) throw Error(*first);
}

Values Lease::held() const { return members_.front()->held().value_or(Values()); }

std::vector<std::string> Lease::losses() const {
  std::vector<std::string> all;
  for (const auto& member : members_) {
    if (std::string loss = member->loss(); !loss.empty()) all.push_back(std::move(loss));
  }
  return all;
}

std::vector<Device> Lease::devices() const {
  std::vector<Device> all;
  all.reserve(members_.size());
  for (const auto& member : members_) all.push_back(member->device);
  return all;
}

std::vector<KnobState> Lease::describe(const Values& wanted) {
  std::vector<KnobState> states = members_.front()->describe(wanted);
  for (const KnobInfo& info : knobs) {
    KnobState& state = states.at(static_cast<std::size_t>(info.knob));
    state = as_allowed(info.knob, state, overrides_);
  }
  return states;
}

}  // namespace gwatt::control
