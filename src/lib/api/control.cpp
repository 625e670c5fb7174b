#include <unistd.h>

#include <mutex>

#include "lib/api/common.hpp"
#include "lib/control/lease.hpp"
#include "lib/control/status.hpp"
#include "lib/text/strings.hpp"

using namespace gwatt;
using control::SettingKind;

struct gwatt_lease {
  explicit gwatt_lease(const std::optional<GpuSelection>& gpus)
      : lease(MonitorSettings::from_environment(), gpus) {}

  const pid_t owner = getpid();
  std::mutex mutex;
  control::Lease lease;
  std::vector<std::string> notices;
};

namespace {

constexpr auto members = std::to_array<std::pair<SettingKind, double gwatt_settings::*>>({
    {SettingKind::gpu_clock, &gwatt_settings::gpu_clock},
    {SettingKind::mem_clock, &gwatt_settings::mem_clock},
    {SettingKind::power_limit, &gwatt_settings::power_limit},
});

std::optional<GpuSelection> selection_of(const char* gpus) {
  if (gpus == nullptr) return std::nullopt;
  return GpuSelection(gpus);
}

control::SettingValues values_of(const gwatt_settings* settings) {
  control::SettingValues values;
  for (const auto& [kind, member] : members) {
    if (settings != nullptr && settings->*member != 0) values[kind] = settings->*member;
  }
  return values;
}

void set_values(gwatt_lease& own, const gwatt_settings* settings) {
  const control::SettingValues values = values_of(settings);
  if (values.empty()) own.lease.release();
  own.notices = values.empty() ? std::vector<std::string>() : own.lease.hold(values);
  if (!values.empty()) append_all(own.notices, own.lease.overridden());
}

// A forked child must not touch the mutex, since another thread may have held it at the fork.
template <class Action>
auto with_lease(gwatt_lease* lease, gwatt_error* error, const Action& action) {
  return api::catch_errors(error, [&] {
    if (lease == nullptr) throw Error(Failure::usage, "the lease is NULL");
    if (lease->owner != getpid()) {
      throw Error(Failure::usage, "this lease was taken before a fork, and is the parent's");
    }
    const std::lock_guard lock(lease->mutex);
    return action(*lease);
  });
}

}  // namespace

gwatt_lease* gwatt_lease_open(const char* gpus, const gwatt_settings* settings,
                              gwatt_error* error) {
  return api::catch_errors(error, [&] {
    auto made = std::make_unique<gwatt_lease>(selection_of(gpus));
    set_values(*made, settings);
    return made.release();
  });
}

void gwatt_lease_override(gwatt_lease* lease, bool overrides) {
  with_lease(lease, nullptr, [&](gwatt_lease& own) {
    own.lease.set_override(overrides);
    return true;
  });
}

bool gwatt_lease_set(gwatt_lease* lease, const gwatt_settings* settings, gwatt_error* error) {
  return with_lease(lease, error, [&](gwatt_lease& own) {
    set_values(own, settings);
    return true;
  });
}

bool gwatt_lease_release(gwatt_lease* lease, gwatt_error* error) {
  return lease == nullptr || lease->owner != getpid() ||
         with_lease(lease, error, [](gwatt_lease& own) {
           own.lease.release();
           return true;
         });
}

void gwatt_lease_free(gwatt_lease* lease) {
  if (lease != nullptr && lease->owner == getpid()) delete lease;
}

gwatt_settings gwatt_lease_held(gwatt_lease* lease) {
  return with_lease(lease, nullptr, [](const gwatt_lease& own) {
    const control::SettingValues held = own.lease.held();
    gwatt_settings settings{};
    for (const auto& [kind, member] : members) {
      if (held.contains(kind)) settings.*member = held.at(kind);
    }
    return settings;
  });
}

gwatt_text* gwatt_lease_notices(gwatt_lease* lease) {
  gwatt_text* const notices = with_lease(lease, nullptr, [](const gwatt_lease& own) {
    std::vector<std::string> all = own.notices;
    append_all(all, own.lease.losses());
    return new gwatt_text{text::join(all, "\n")};
  });
  return notices != nullptr ? notices : new (std::nothrow) gwatt_text;
}

gwatt_text* gwatt_clocks_json(const char* gpus, gwatt_error* error) {
  return api::catch_errors(error, [&] {
    const MonitorSettings settings = MonitorSettings::from_environment();
    return new gwatt_text{control::control_statuses_json(
        control::read_control_statuses(settings, selection_of(gpus)), settings.demo)};
  });
}
