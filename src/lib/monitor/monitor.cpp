#include "lib/monitor/monitor.hpp"

#include <algorithm>
#include <thread>

#include "lib/health/rules.hpp"
#include "lib/model/error.hpp"
#include "lib/monitor/cuda_order.hpp"
#include "lib/sources/aer_source.hpp"
#include "lib/sources/drm/drm_source.hpp"
#include "lib/sources/host/host_source.hpp"
#include "lib/sources/jetson/jetson_source.hpp"
#include "lib/sources/nvml/nvml_source.hpp"
#include "lib/sources/power/power_source.hpp"

namespace gwatt {
namespace {

constexpr os::Duration rate_window = 105ms;
constexpr os::Duration owner_lookup_timeout = 500ms;

std::unique_ptr<Source> make_nvml_source(const MonitorSettings& settings, const SystemRoot& root) {
  if (!settings.demo && !root.is_real() && settings.nvml.empty()) return nullptr;
  return std::make_unique<NvmlSource>(
      NvmlSetup{find_probe(), settings.demo ? find_simulator(settings.simulated) : settings.nvml,
                settings.sees_sysfs() ? std::optional(root) : std::nullopt});
}

Query with_dependencies(Query query) {
  using enum GpuField;
  if (query.wants_health()) query.gpu_fields.add(health::quick_fields());
  if (query.wants_health() && query.reads_slow_health_fields)
    query.gpu_fields.add(health::slow_fields());
  if (query.gpu_fields.has(gpu_util_method)) query.gpu_fields.add(gpu_util);
  if (query.gpu_fields.has(process_list)) query.process_fields.add(ProcessField::pid);
  if (query.gpu_fields.has(mem_unattributed)) {
    query.gpu_fields.add(mem_used);
    query.process_fields.add({ProcessField::pid, ProcessField::mem_used});
  }
  return query;
}

template <class Field>
bool awaits_rate(const Record<Field>& record, const FieldSet<Field>& wanted) {
  return std::ranges::any_of(all_fields<Field>(), [&](Field field) {
    return wanted.has(field) && record[field].reason() == Reason::pending;
  });
}

template <class Field>
bool awaits_rate(const std::vector<Record<Field>>& records, const FieldSet<Field>& wanted) {
  return std::ranges::any_of(records,
                             [&](const auto& record) { return awaits_rate(record, wanted); });
}

}  // namespace

bool awaits_gpu_rate(const Snapshot& snapshot, const Query& query) {
  return std::ranges::any_of(snapshot.gpus, [&](const Gpu& gpu) {
    return awaits_rate(gpu, query.gpu_fields) || awaits_rate(gpu.mig.items, query.mig_fields) ||
           awaits_rate(gpu.processes.items, query.process_fields);
  });
}

Monitor::Monitor(const MonitorSettings& settings, FileReadLog* read_log, FindOwners find_owners)
    : settings_(settings) {
  const SystemRoot root(settings.sysroot, read_log);
  if (!root.exists("/.")) {
    throw Error(Failure::failed, "the system root " + settings.sysroot +
                                     " is not a directory. Name one that holds sys and proc");
  }
  sources_.push_back({std::make_unique<HostSource>(root)});
  std::unique_ptr<Source> nvml = make_nvml_source(settings, root);
  if (settings.sees_sysfs()) {
    sources_.push_back({std::make_unique<JetsonSource>(root, std::move(nvml))});
    sources_.push_back({std::make_unique<DrmSource>(root, find_probe)});
    sources_.push_back({std::make_unique<PowerSource>(root)});
    sources_.push_back({std::make_unique<AerSource>(root)});
  } else {
    sources_.push_back({std::move(nvml)});
  }
  if (!settings.demo && find_owners == FindOwners::yes) owners_.emplace(root);
}

Snapshot Monitor::sample(const Query& query) {
  const Query whole = with_dependencies(query);
  Snapshot snapshot;
  snapshot.time = os::unix_time();
  snapshot.simulated = settings_.demo;
  snapshot.gpus.reserve(static_cast<std::size_t>(next_index_));
  for (SourceEntry& source_entry : sources_) sample_source(source_entry, whole, snapshot);
  snapshot.events.insert(snapshot.events.begin(), early_events_.begin(), early_events_.end());
  early_events_.clear();
  std::erase_if(snapshot.gpus, [&](const Gpu& gpu) { return !query.wants_gpu(gpu.index()); });
  sort_by_index(snapshot.gpus);
  for (Gpu& gpu : snapshot.gpus) derive_fields(gpu, snapshot.host);
  if (query.wants_health()) assess_health(snapshot);
  if (owners_ && query.process_fields.overlaps(OwnerResolver::fields())) {
    const os::Duration wait = query.interval ? *query.interval / 5 : owner_lookup_timeout;
    owners_->describe(snapshot, os::Clock::now() + std::min(wait, owner_lookup_timeout),
                      query.interval.has_value());
  }
  return snapshot;
}

void Monitor::assess_health(Snapshot& snapshot) {
  const bool has_nvidia = std::ranges::any_of(snapshot.gpus, is_nvidia) ||
                          (snapshot.nvml_failure && !snapshot.notices.empty());
  if (!kernel_log_ && has_nvidia && settings_.sees_sysfs())
    kernel_log_.emplace(SystemRoot(settings_.sysroot));
  if (kernel_log_) {
    for (const health::KernelMessage& message : kernel_log_->read_new()) assessor_.add(message);
    snapshot.other_errors.missing = kernel_log_->failure();
  }
  assessor_.assess(snapshot, !snapshot.simulated && os::time_since_boot() < 5min);
}

void Monitor::sample_source(SourceEntry& source_entry, const Query& query, Snapshot& snapshot) {
  Query own = query;
  own.gpus.reset();
  if (query.gpus && !source_entry.indices.empty()) {
    std::vector<int>& wanted = own.gpus.emplace();
    for (const auto& [local, index] : source_entry.indices) {
      if (query.wants_gpu(index)) wanted.push_back(local);
    }
  }
  const std::size_t gpus_before = snapshot.gpus.size();
  const std::size_t events_before = snapshot.events.size();
  source_entry.source->sample(own, snapshot);
  const auto index_of = [&](int local) {
    const auto [entry, is_new] = source_entry.indices.try_emplace(local, next_index_);
    if (is_new) ++next_index_;
    return entry->second;
  };
  for (Gpu& gpu : std::span(snapshot.gpus).subspan(gpus_before))
    gpu[GpuField::gpu] = index_of(gpu.index());
  for (XidEvent& event : std::span(snapshot.events).subspan(events_before))
    event.gpu = index_of(event.gpu);
}

std::vector<int> Monitor::resolve(const GpuSelection& selection, const Snapshot& present) const {
  return selection.resolve(present.gpus,
                           [&] { return ask_cuda_for_order(settings_, present.simulated); });
}

std::optional<std::vector<int>> Monitor::usable_gpus(const GpuSelection& visible,
                                                     const Snapshot& present) const {
  try {
    std::vector<int> usable = resolve(visible, present);
    for (const Gpu& gpu : present.gpus) {
      if (!is_nvidia(gpu)) usable.push_back(gpu.index());
    }
    return usable;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Monitor::warm_up(Query query) {
  query.interval.reset();
  const os::Instant begun = os::Clock::now();
  Snapshot first = sample(query);
  early_events_ = std::move(first.events);
  if (awaits_gpu_rate(first, query)) {
    std::this_thread::sleep_for(rate_window);
  } else if (awaits_rate(first.host, query.host_fields) ||
             awaits_rate(first.host.cores, query.core_fields) ||
             awaits_rate(first.host.rails, {RailField::power})) {
    std::this_thread::sleep_until(begun + rate_window);
  }
}

}  // namespace gwatt
