#include "features/top/state/machine_history.hpp"

#include <algorithm>

#include "lib/control/reservations.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/energy/sensor_history.hpp"
#include "lib/energy/shares.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_xids = 100, max_absent_gpus = 64;
constexpr double max_counter_age = 15;

// A tick whose joules are not known adds nothing, and the total stays known.
void accumulate(Value& total, const Value& joules) {
  if (!total.present()) {
    total = joules;
  } else if (joules.present()) {
    total = sum(total, joules);
  }
}

WatchedProcess::Key key_of(const Process& process) {
  return {pid_of(process), process[ProcessField::gpu_instance].number_or(-1),
          process[ProcessField::compute_instance].number_or(-1)};
}

void note_idleness(const Gpu& gpu, const Process& process, double time, WatchedProcess& track) {
  const bool holds_memory =
      is_compute_process(process) && process[ProcessField::mem_used].number() != 0.0;
  const std::optional<bool> idle = energy::is_idle(gpu, process);
  if (idle != true || !holds_memory) {
    track.was_seen_busy = idle.has_value();
    track.idle_since.reset();
  } else if (!track.idle_since) {
    track.idle_since = time;
  }
}

void note_unseen(WatchedProcess& track) {
  track.trends.add({}, {}, {});
  track.energy_has_gaps = true;
  track.idle_since.reset();
  track.was_seen_busy = false;
}

}  // namespace

void MachineHistory::add(Tick tick) {
  // Recordings of two hosts may have been joined, and their energies do not add up.
  if (!is_empty() && is_another_host(snapshot(), tick.snapshot)) gpus_.clear();
  std::optional<double> seconds;
  if (!is_empty() && tick.follows_gap) {
    mark_gap();
  } else if (!is_empty() && tick.clock.has_seconds) {
    seconds = std::max(tick.time - newest_.time, 0.0);
  }
  newest_ = std::move(tick);
  times_.push_back(newest_.time);
  while (times_.size() > WatchedGpu::history) times_.pop_front();

  // A log may give an index twice, and a track has one GPU.
  std::vector<Gpu>& gpus = newest_.snapshot.gpus;
  sort_by_index(gpus);
  gpus.erase(std::ranges::unique(gpus, {}, &Gpu::index).begin(), gpus.end());
  std::map<int, WatchedGpu> before = std::exchange(gpus_, {});
  for (const Gpu& gpu : gpus) {
    gpus_.insert(before.extract(gpu.index()));
    add_gpu(gpu, gpus_[gpu.index()], seconds);
  }
  // A GPU that a log leaves out may come back.
  for (auto& [index, track] : before) {
    if (gpus_.size() >= max_absent_gpus + gpus.size()) break;
    add_gpu(Gpu(), gpus_[index] = std::move(track), seconds);
  }
  add_total();

  for (const XidEvent& event : snapshot().events) xids_.push_back({event, newest_.time});
  while (xids_.size() > max_xids) xids_.pop_front();

  if (newest_.counters) programs_read_at_ = newest_.time;
  if (newest_.counters || newest_.time > programs_read_at_ + max_counter_age) {
    programs_.add_counters(std::exchange(newest_.counters, {}).value_or(std::vector<JobCounters>()),
                           newest_.time);
  }
  if (newest_.clock.has_seconds && tells_energy_)
    hangs_.add(newest_.time, newest_.follows_gap, gpus,
               [this](const Gpu& gpu) { return job_on(gpu); });
}

void MachineHistory::mark_gap() {
  times_.push_back(newest_.time);
  total_trends_.add({}, {}, {});
  for (auto& [index, track] : gpus_) {
    track.trends.add({}, {}, {});
    for (WatchedProcess& process : track.processes) note_unseen(process);
  }
}

void MachineHistory::add_gpu(const Gpu& gpu, WatchedGpu& track, std::optional<double> seconds) {
  using GpuField::gpu_util, GpuField::mem_used;
  const Value watts = energy::plausible_power(gpu);
  track.trends.add(gpu[gpu_util], gpu[mem_used], watts);
  const bool tells_energy = newest_.clock.has_seconds && tells_energy_;
  const Value joules =
      tells_energy ? track.tick_energy.add(watts, gpu[GpuField::energy], seconds) : Value();
  if (joules.present()) track.seconds += seconds.value_or(0);
  accumulate(track.energy, joules);

  if (gpu.processes.missing && gpu.processes.items.empty()) {
    for (WatchedProcess& waiting : track.processes) {
      note_unseen(waiting);
      programs_.add_unknown_energy(std::get<0>(waiting.key));
    }
    return;
  }
  match_processes(gpu, track);
  const energy::PowerSplit split(gpu);
  for (std::size_t i = 0; i < gpu.processes.items.size(); ++i) {
    const Process& process = gpu.processes.items[i];
    WatchedProcess& own = track.processes[i];
    const Value own_joules = energy::part_of(joules, split.share_of(i));
    own.power = energy::part_of(watts, split.share_of(i));
    own.trends.add(process[ProcessField::gpu_util], process[ProcessField::mem_used], own.power);
    if (!own_joules.present() && (own.energy.present() || own.trends.util.size() > 1))
      own.energy_has_gaps = true;
    accumulate(own.energy, own_joules);
    if (newest_.clock.has_seconds) note_idleness(gpu, process, newest_.time, own);
  }
  programs_.add_energy(gpu, split, joules);
}

void MachineHistory::match_processes(const Gpu& gpu, WatchedGpu& track) {
  std::vector<WatchedProcess> before = std::exchange(track.processes, {});
  std::multimap<WatchedProcess::Key, WatchedProcess*> unmatched;
  for (WatchedProcess& known : before) unmatched.emplace(known.key, &known);
  track.processes.reserve(gpu.processes.items.size());
  for (const Process& process : gpu.processes.items) {
    const auto known = unmatched.extract(key_of(process));
    const bool is_same =
        known && !energy::started_since(process, newest_.time, known.mapped()->last_seen);
    WatchedProcess& own =
        track.processes.emplace_back(is_same ? std::move(*known.mapped()) : WatchedProcess());
    if (!is_same) own.serial = ++last_serial_;
    own.key = key_of(process);
    own.last_seen = newest_.time;
  }
}

std::optional<GpuJob> MachineHistory::job_on(const Gpu& gpu) const {
  for (const Process& process : gpu.processes.items) {
    if (const JobRates* const program = programs_.job_of(pid_of(process)))
      return GpuJob{programs_.id_of(pid_of(process)), program->progress};
  }
  return job_without_counters(gpu);
}

void MachineHistory::add_total() {
  using enum GpuField;
  total_ = {};
  for (const auto& [part, whole] :
       {std::pair{gpu_util, gpu_util}, {mem_used, mem_total}, {power, power_limit}}) {
    double count = 0;
    for (const Gpu& one : snapshot().gpus) {
      if (!one[part].present()) continue;
      total_[part] = count == 0 ? one[part] : sum(total_[part], one[part]);
      if (whole != part) total_[whole] = count == 0 ? one[whole] : sum(total_[whole], one[whole]);
      ++count;
    }
    if (whole == part) total_[part] = scaled(total_[part], 1, count);
  }
  double processes = 0;
  for (const Gpu& one : snapshot().gpus)
    processes += static_cast<double>(one.processes.items.size());
  process_counts_.add(processes);
  total_trends_.add(total_[gpu_util], total_[mem_used], total_[power]);
}

double MachineHistory::span_of(std::size_t readings) const {
  const std::size_t count = std::min(readings, times_.size());
  return count == 0 ? 0 : times_.back() - times_[times_.size() - count];
}

std::string MachineHistory::holder_of(const Gpu& gpu) const {
  for (const std::string& name :
       reservations.empty() ? std::vector<std::string>() : control::reservation_names(gpu)) {
    if (reservations.contains(name)) return reservations.at(name);
  }
  return text::join(mapped(gpu.allocations.items, gwatt::holder_of), ", ");
}

std::string MachineHistory::holder_of(const MigInstance& instance) const {
  const auto holder = reservations.find(instance[MigField::uuid].text_or(""));
  return holder != reservations.end() ? holder->second : "";
}

}  // namespace gwatt::app
