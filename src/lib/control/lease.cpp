#include "lib/control/lease.hpp"

#include <mutex>
#include <thread>

#include "lib/control/conflicts.hpp"
#include "lib/control/guard_client.hpp"
#include "lib/os/background.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

constexpr os::Duration max_switch_time = 500ms, power_limit_lag = 250ms;

template <class Action>
auto with_gpu_in_errors(const ControlledGpu& device, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.failure(), device.title() + ": " + error.what(), error.details());
  }
}

SettingState as_allowed(SettingKind kind, SettingState state, bool overrides) {
  if (overrides && kind == SettingKind::power_limit && state.choices) state.choices->cap.reset();
  return state;
}

}  // namespace

/// One GPU of a lease, with a thread that replaces its guard if that dies.
class Lease::LeasedGpu : public std::enable_shared_from_this<LeasedGpu> {
 public:
  LeasedGpu(const TargetMachine& machine, ControlledGpu target)
      : device(std::move(target)), client_(machine, device.id) {}

  const ControlledGpu device;

  std::vector<SettingState> describe(const SettingValues& wanted) {
    const std::lock_guard lock(mutex_);
    return with_gpu_in_errors(device, [&] { return client_.describe(wanted); });
  }

  void check(const SettingValues& wanted, bool overrides) {
    const std::vector<SettingState> states = describe(wanted);
    for (const auto& [kind, value] : wanted) {
      const SettingState state =
          as_allowed(kind, states.at(static_cast<std::size_t>(kind)), overrides);
      if (!state.choices) {
        throw Error(state.failure, device.title() + ": its " + std::string(info_of(kind).title) +
                                       " cannot be set: " + state.problem);
      }
      with_gpu_in_errors(device, [&, &choices = *state.choices, which = kind, asked = value] {
        return choices.snap(which, asked);
      });
    }
  }

  void hold(const SettingValues& wanted, bool overrides) {
    const std::lock_guard lock(mutex_);
    verb_ = overrides ? "override" : "hold";
    drop_revoked_guard();
    try {
      held_ = parse_values(with_gpu_in_errors(device, [&] {
                return client_.ask(verb_, wanted);
              })).value_or(wanted);
    } catch (const Error&) {
      may_hold_ = may_hold_ || (client_.process() && client_.process()->was_revoked());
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
      if (may_hold_) client_.ask("release");
    } catch (const Error& error) {
      // The error is ignored if this lease lost the GPU, and another has taken and restored it.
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

  void renew() {
    const std::lock_guard lock(mutex_);
    drop_revoked_guard();
    try {
      if (held_) client_.ask("renew");
    } catch (const Error& error) {
      if (error.failure() != Failure::usage) throw;
      throw Error(Failure::failed,
                  "this gwatt-guard is from an older release. Install gwatt's own");
    }
  }

  void abandon() {
    const std::lock_guard lock(mutex_);
    drop_guard();
  }

  /// Returns nothing unless the device is held.
  std::optional<SettingValues> held() const {
    const std::lock_guard lock(mutex_);
    return held_;
  }

  std::string loss() const {
    const std::lock_guard lock(mutex_);
    return loss_;
  }

  /// Returns the actual value of each setting that differs from the value held.
  SettingValues unreached_values() {
    const std::vector<SettingState> states = describe({});
    SettingValues missed;
    for (const auto& [kind, value] : held().value_or(SettingValues())) {
      const double actual = states.at(static_cast<std::size_t>(kind)).actual.number_or(value);
      if (std::abs(actual - value) > std::max(1.0, 0.005 * value)) missed[kind] = actual;
    }
    return missed;
  }

 private:
  void drop_guard() {
    if (client_.process()) client_.process()->hang_up();
    client_.drop_process();
  }

  void drop_revoked_guard() {
    if (!client_.process() || !client_.process()->was_revoked()) return;
    loss_ = device.title() + ": the lease ended early, because its guard had to stop";
    held_.reset();
    drop_guard();
  }

  void watch() {
    std::unique_lock lock(mutex_);
    while (held_) {
      std::shared_ptr<GuardProcess> guard = client_.process();
      lock.unlock();
      if (guard) guard->wait_for_exit();
      lock.lock();
      if (guard != client_.process()) continue;
      guard.reset();
      drop_revoked_guard();
      if (!held_) break;
      const SettingValues values = *held_;
      try {
        drop_guard();
        client_.ask(verb_, values);
      } catch (const std::exception& error) {
        loss_ = device.title() + ": the lease ended early, because " + error.what();
        held_.reset();
      }
    }
    is_watched_ = false;
  }

  mutable std::mutex mutex_;
  GuardClient client_;
  std::optional<SettingValues> held_;
  std::string_view verb_ = "hold";
  std::string loss_;
  bool may_hold_ = false;  ///< True if this lease may have left a journal, even if nothing is held.
  bool is_watched_ = false;
};

Lease::Lease(const MonitorSettings& settings, const std::optional<GpuSelection>& selection)
    : settings_(settings), selection_(selection) {
  const std::vector<ControlledGpu> found = find_devices(settings, selection);
  if (found.empty()) throw Error(Failure::absent, "there is no GPU to lock. `gwatt` tells why");
  if (!selection && found.size() > 1) {
    throw Error(Failure::usage,
                "this machine has " + std::to_string(found.size()) +
                    " GPUs, which others may be using. Name yours with --gpu, or "
                    "gpu= in a program. Under `gwatt pick` or Slurm, `--gpu visible` names "
                    "those in CUDA_VISIBLE_DEVICES");
  }
  const TargetMachine machine = target_machine_of(settings);
  for (const ControlledGpu& device : found) {
    if (device.id.empty())
      throw Error(Failure::absent, device.title() + " does not answer. See `gwatt`");
    gpus_.push_back(std::make_shared<LeasedGpu>(machine, device));
  }
}

Lease::~Lease() {
  try {
    release();
  } catch (const std::exception&) {
    for (const auto& gpu : gpus_) gpu->abandon();
  }
}

// While a GPU is held, conflicts are checked at most once a second.
void Lease::check_conflicts() {
  if (gpus_.front()->held() && os::Clock::now() < conflicts_checked_at_ + 1s) return;
  std::vector<std::string> found = find_conflicts(settings_, selection_, devices());
  if (!found.empty() && !overrides_) {
    throw Error(Failure::absent,
                text::join(found, "; ") +
                    ". Settings act on all work on a GPU. Take another, or take it anyway with "
                    "--override (override=True in a program)");
  }
  overridden_ = std::move(found);
  conflicts_checked_at_ = os::Clock::now();
}

std::vector<std::string> Lease::hold(const SettingValues& wanted) {
  for (const auto& gpu : gpus_) gpu->check(wanted, overrides_);
  if (!wanted.empty()) check_conflicts();
  std::vector<std::optional<SettingValues>> before;
  try {
    for (const auto& gpu : gpus_) {
      const std::optional<SettingValues> held = gpu->held();
      gpu->hold(wanted, overrides_);
      before.push_back(held);
    }
  } catch (const Error&) {
    auto gpu = gpus_.begin();
    for (const std::optional<SettingValues>& held : before) {
      held ? (*gpu)->hold(*held, overrides_) : (*gpu)->release();
      ++gpu;
    }
    throw;
  }
  std::vector<std::string> notices;
  const os::Instant deadline = os::Clock::now() + max_switch_time;
  // A clock that is right already may yet be pulled down by the new limit.
  if (wanted.contains(SettingKind::power_limit) && wanted.contains(SettingKind::gpu_clock))
    std::this_thread::sleep_for(power_limit_lag);
  for (const auto& gpu : gpus_) {
    const std::string whose = gpu->device.title() + ": ";
    const SettingValues held = gpu->held().value_or(SettingValues());
    for (const auto& [kind, value] : held) {
      if (value != wanted.at(kind))
        notices.push_back(whose + snap_notice(kind, wanted.at(kind), value));
    }
    SettingValues missed;
    while (!(missed = gpu->unreached_values()).empty() && os::Clock::now() < deadline) {
      std::this_thread::sleep_for(10ms);
    }
    for (const auto& [kind, actual] : missed) {
      notices.push_back(whose + "its " + std::string(info_of(kind).title) + " has not reached " +
                        with_unit(kind, held.at(kind)) + ", and is at " + with_unit(kind, actual) +
                        (actual < held.at(kind)
                             ? ". Heat, power or idleness may hold it there"
                             : ". The firmware or another program may hold it there"));
    }
  }
  return notices;
}

void Lease::renew() {
  for (const auto& gpu : gpus_) gpu->renew();
}

void Lease::release() {
  std::optional<Error> first;
  for (const auto& gpu : gpus_) {
    try {
      gpu->release();
    } catch (const Error& error) {
      if (!first) first = error;
    }
  }
  if (first) throw Error(*first);
}

SettingValues Lease::held() const { return gpus_.front()->held().value_or(SettingValues()); }

std::vector<std::string> Lease::losses() const {
  std::vector<std::string> all;
  for (const auto& gpu : gpus_) {
    if (std::string loss = gpu->loss(); !loss.empty()) all.push_back(std::move(loss));
  }
  return all;
}

std::vector<ControlledGpu> Lease::devices() const { return mapped(gpus_, &LeasedGpu::device); }

std::vector<SettingState> Lease::describe(const SettingValues& wanted) {
  std::vector<SettingState> states = gpus_.front()->describe(wanted);
  for (const SettingInfo& info : setting_table) {
    SettingState& state = states.at(static_cast<std::size_t>(info.kind));
    state = as_allowed(info.kind, state, overrides_);
  }
  return states;
}

}  // namespace gwatt::control
