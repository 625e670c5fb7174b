#include <unistd.h>

#include <mutex>

#include "lib/api/basics.hpp"
#include "lib/control/lease.hpp"
#include "lib/control/overview.hpp"
#include "lib/text/strings.hpp"

using namespace gwatt;
using control::Knob;

namespace {

constexpr auto members = std::to_array<std::pair<Knob, double gwatt_settings::*>>({
    {Knob::gpu_clock, &gwatt_settings::gpu_clock},
    {Knob::mem_clock, &gwatt_settings::mem_clock},
    {Knob::power_limit, &gwatt_settings::power_limit},
});

std::optional<Selection> selection_of(const char* gpus) {
  if (gpus == nullptr) return std::nullopt;
  return Selection(gpus);
}

control::Values values_of(const gwatt_settings* settings) {
  control::Values values;
  for (const auto& [knob, member] : members) {
    if (settings != nullptr && settings->*member != 0) values[knob] = settings->*member;
  }
  return values;
}

}  // namespace

struct gwatt_lease {
  explicit gwatt_lease(const char* gpus)
      : lease(Settings::from_environment(), selection_of(gpus)) {}

  const pid_t owner = getpid();
  std::mutex mutex;
  control::Lease lease;
  std::vector<std::string> notices;

  void set(const gwatt_settings* settings) {
    const control::Values values = values_of(settings);
    if (values.empty()) lease.release();
    notices = values.empty() ? std::vector<std::string>() : lease.hold(values);
    if (!values.empty()) std::ranges::copy(lease.overridden(), back_inserter(notices));
  }
};

namespace {

// A forked child must not touch the lock: another thread may have held it.
template <class Action>
auto with(gwatt_lease* lease, gwatt_error* error, const Action& action) {
  return api::guarded(error, [&] {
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
  return api::guarded(error, [&] {
    auto made = std::make_unique<gwatt_lease>(gpus);
    made->set(settings);
    return made.release();
  });
}

void gwatt_lease_override(gwatt_lease* lease, bool overrides) {
  with(lease, nullptr, [&](gwatt_lease& own) {
    own.lease.set_override(overrides);
    return true;
  });
}

bool gwatt_lease_set(gwatt_lease* lease, const gwatt_settings* settings, gwatt_error* error) {
  return with(lease, error, [&](gwatt_lease& own) {
    own.set(settings);
    return true;
  });
}

bool gwatt_lease_release(gwatt_lease* lease, gwatt_error* error) {
  return lease == nullptr || lease->owner != getpid() || with(lease, error, [](gwatt_lease& own) {
           own.lease.release();
           return true;
         });
}

void gwatt_lease_free(gwatt_lease* lease) {
  if (lease != nullptr && lease->owner == getpid()) delete lease;
}

gwatt_settings gwatt_lease_held(gwatt_lease* lease) {
  return with(lease, nullptr, [](const gwatt_lease& own) {
    const control::Values held = own.lease.held();
    gwatt_settings settings{};
    for (const auto& [knob, member] : members) {
      if (held.contains(knob)) settings.*member = held.at(knob);
    }
    return settings;
  });
}

gwatt_text* gwatt_lease_notices(gwatt_lease* lease) {
  gwatt_text* const notices = with(lease, nullptr, [](const gwatt_lease& own) {
    std::vector<std::string> all = own.notices;
    for (std::string& loss : own.lease.losses()) all.push_back(std::move(loss));
    return new gwatt_text{text::join(all, "\n")};
  });
  return notices != nullptr ? notices : new (std::nothrow) gwatt_text;
}

gwatt_text* gwatt_clocks_json(const char* gpus, gwatt_error* error) {
  return api::guarded(error, [&] {
    const Settings settings = Settings::from_environment();
    return new gwatt_text{control::overviews_json(
        control::read_overviews(settings, selection_of(gpus)), settings.demo)};
  });
}
