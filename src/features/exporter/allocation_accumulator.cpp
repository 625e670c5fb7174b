#include "features/exporter/allocation_accumulator.hpp"

#include "lib/energy/power_split.hpp"

namespace gwatt::app {
namespace {

// A process whose job cannot be told may be the allocation's.
bool is_used_by(const Allocation& allocation, const Gpu& gpu) {
  const bool is_pod = allocation[AllocationField::pod].present();
  const Value& holder = allocation[is_pod ? AllocationField::pod : AllocationField::job];
  const Value& instance = allocation[AllocationField::gpu_instance];
  const auto is_its = [&](const Process& process) {
    const Value& owner = process[is_pod ? ProcessField::pod : ProcessField::job];
    return energy::uses_gpu(process) && (owner == holder || !owner.present()) &&
           (!instance.present() || process[ProcessField::gpu_instance] == instance);
  };
  return std::ranges::any_of(gpu.processes.items, is_its) ||
         (gpu.processes.items.empty() &&
          (energy::is_idle(gpu) == false ||
           (!instance.present() && energy::has_unlisted_holder(gpu))));
}

}  // namespace

// A scheduler that gives no start has the time of the first sample in its place.
AllocationAccumulator::Counters& AllocationAccumulator::counters_of(const Gpu& gpu,
                                                                    const Allocation& allocation,
                                                                    const SampleTime& now) {
  Labels labels = labels_of(gpu);
  for (const auto& [name, field] : allocation_labels)
    labels = labels.with_value(name, allocation[field]);
  std::optional<double> start = allocation[AllocationField::start].number();
  for (const auto& [key, counters] : counters_) {
    if (!start && counters.is_open && key.first.list() == labels.list()) start = key.second;
  }
  const auto [entry, is_new] = counters_.try_emplace({labels, start.value_or(now.unix_time)});
  Counters& counters = entry->second;
  if (!is_new) return counters;
  counters.allocated = std::max(now.unix_time - entry->first.second, 0.0);
  // A job that is noticed late, and has no process now, is taken to have had none yet.
  const bool was_watched = entry->first.second >= watched_since_.value_or(HUGE_VAL);
  counters.unused = was_watched && !is_used_by(allocation, gpu) ? counters.allocated : 0;
  counters.unused_labels = with_since(labels, now.unix_time - counters.unused);
  counters.vacant_since = now.time;
  counters.seen = now;
  counters.is_billed =
      allocation[AllocationField::job].present() || allocation[AllocationField::pod].present();
  return counters;
}

bool AllocationAccumulator::add(const Gpu& gpu, const SampleTime& now, bool is_readable,
                                std::optional<double> idle_joules) {
  std::vector<Counters*> present, charged;
  for (const Allocation& allocation : gpu.allocations.items) {
    Counters& counters = counters_of(gpu, allocation, now);
    if (contains(present, &counters)) continue;
    present.push_back(&counters);
    const double seconds = now.time - std::exchange(counters.seen, now).time;
    const bool is_used = is_readable && is_used_by(allocation, gpu);
    counters.allocated += seconds;
    counters.is_readable = is_readable;
    if (is_used || !is_readable) counters.vacant_since = now.time;
    if (!is_used) counters.unused += seconds;
    if (!is_readable) counters.unseen += seconds;
    if (!is_used && seconds > 0 && counters.is_billed &&
        !allocation[AllocationField::gpu_instance].present())
      charged.push_back(&counters);
  }
  for (auto& [key, counters] : counters_) counters.is_open = contains(present, &counters);
  if (!is_readable || gpu.allocations.missing)
    watched_since_.reset();
  else if (!watched_since_)
    watched_since_ = now.unix_time;
  for (Counters* const counters : charged)
    counters->unused_joules += idle_joules.value_or(0) / static_cast<double>(charged.size());
  return idle_joules && !charged.empty();
}

void AllocationAccumulator::close() {
  for (auto& [key, counters] : counters_) counters.is_open = false;
}

void AllocationAccumulator::append_end_times(std::vector<double>& times) const {
  // An allocation has about as many series as an account.
  for (const auto& [key, counters] : counters_) {
    if (!counters.is_open) times.push_back(counters.seen.time);
  }
}

std::size_t AllocationAccumulator::forget_ended_before(double time) {
  return std::erase_if(counters_, [&](const auto& entry) {
    return !entry.second.is_open && entry.second.seen.time < time;
  });
}

void AllocationAccumulator::write(SampleSet& out) const {
  for (const auto& [key, counters] : counters_) {
    const auto add = [&](const MetricFamily& family, const Labels& labels, double number) {
      out.add(family, labels, rounded(number, 1000).number());
    };
    if (counters.is_open)
      add({series::allocation_info, "gauge", "Who the GPU is allocated to now; always 1"},
          key.first, 1);
    if (!counters.is_billed) continue;
    if (counters.is_open && counters.is_readable) {
      add({series::allocation_vacant, "gauge", "How long the job has had no process on its GPU"},
          key.first, std::round(counters.seen.time - counters.vacant_since));
    }
    const Labels whole = with_since(key.first, key.second);
    add({series::allocated_time, "counter", "Time for which the GPU has been allocated"}, whole,
        counters.allocated);
    add({series::allocation_seen, "gauge", "When it was last allocated"}, whole,
        counters.seen.unix_time);
    add({series::allocation_active, "gauge", "1 while the GPU is allocated, and 0 afterwards"},
        whole, counters.is_open ? 1 : 0);
    const Labels& unused = counters.unused_labels;
    add({series::unused_time, "counter", "Time allocated in which no process of the job was seen"},
        unused, counters.unused);
    add({series::unused_energy, "counter", "Energy of the idle GPU in that time"}, unused,
        counters.unused_joules);
    add({series::unused_seen, "gauge", "When those two were last counted"}, unused,
        counters.seen.unix_time);
    if (counters.unseen > 0)
      add({series::unused_unseen, "counter", "Time allocated in which the GPU could not be read"},
          unused, counters.unseen);
  }
}

}  // namespace gwatt::app
