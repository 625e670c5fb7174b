#include "monitor/monitor.hpp"

#include <algorithm>
#include <thread>

#include "model/error.hpp"
#include "os/file.hpp"
#include "sources/host/host_source.hpp"
#include "sources/nvml/nvml_source.hpp"

namespace gwatt {
namespace {

using namespace std::chrono_literals;

constexpr os::Duration rate_window = 105ms;
constexpr os::Duration longest_owner_lookup = 500ms;

std::optional<NvmlSetup> nvml_setup(const Settings& settings) {
  const bool real_root = settings.sysroot.empty();
  if (settings.demo) {
    return NvmlSetup{find_probe(), find_simulator(settings.simulated),
                     real_root ? std::nullopt : std::optional(settings.sysroot)};
  }
  if (!real_root && settings.nvml.empty()) return std::nullopt;
  return NvmlSetup{find_probe(), settings.nvml, settings.sysroot};
}

void fill_shared_memory(Gpu& gpu, const Host& host) {
  if (gpu[GpuField::mem_scope].text_or("") != "shared") return;
  gpu[GpuField::mem_used] = gpu[GpuField::mem_free] = host[HostField::ram_used];
  gpu[GpuField::mem_total] = host[HostField::ram_total];
  const auto used = host[HostField::ram_used].number();
  const auto total = host[HostField::ram_total].number();
  if (used && total) gpu[GpuField::mem_free] = *total - *used;
}

template <class Field>
bool awaits_rate(const Record<Field>& record, const FieldSet<Field>& wanted) {
  return std::ranges::any_of(all_fields<Field>(), [&](Field field) {
    return wanted.has(field) && record[field].reason() == Reason::pending;
  });
}

bool has_pending_rate(const Gpu& gpu, const Query& query) {
  return awaits_rate(gpu, query.gpu_fields) ||
         std::ranges::any_of(gpu.mig.items, [&](const MigInstance& instance) {
           return awaits_rate(instance, query.mig_fields);
         });
}

}  // namespace

Monitor::Monitor(const Settings& settings) : demo_(settings.demo) {
  if (!settings.sysroot.empty() && !os::exists(settings.sysroot + "/.")) {
    throw Error(Failure::failed, "the system root " + settings.sysroot +
                                     " is not a directory. Name one that holds sys and proc");
  }
  sources_.push_back(std::make_unique<HostSource>(settings.sysroot));
  if (auto setup = nvml_setup(settings)) {
    sources_.push_back(std::make_unique<NvmlSource>(std::move(*setup)));
  }
  if (!demo_) owners_.emplace(settings.sysroot);
}

Snapshot Monitor::sample(const Query& query) {
  Snapshot snapshot;
  snapshot.time = os::unix_time();
  snapshot.simulated = demo_;
  snapshot.events = std::exchange(early_events_, {});
  for (const auto& source : sources_) source->sample(query, snapshot);
  for (Gpu& gpu : snapshot.gpus) fill_shared_memory(gpu, snapshot.host);
  if (owners_ && query.process_fields.overlaps({ProcessField::user, ProcessField::command})) {
    const os::Duration wait = query.interval ? *query.interval / 5 : longest_owner_lookup;
    owners_->describe(snapshot, os::Clock::now() + std::min(wait, longest_owner_lookup));
  }
  return snapshot;
}

void Monitor::warm_up(Query query) {
  query.interval.reset();
  const os::Instant begun = os::Clock::now();
  Snapshot first = sample(query);
  early_events_ = std::move(first.events);
  if (std::ranges::any_of(first.gpus,
                          [&](const Gpu& gpu) { return has_pending_rate(gpu, query); })) {
    std::this_thread::sleep_for(rate_window);
  } else if (awaits_rate(first.host, query.host_fields)) {
    std::this_thread::sleep_until(begun + rate_window);
  }
}

}  // namespace gwatt
