#include "lib/energy/job_tracker.hpp"

#include "lib/energy/power_split.hpp"

namespace gwatt::energy {
namespace {

constexpr double min_new_process_mib = 64;
// Utilisation measures time, and not how hard the chip works. The error allows for the kernels of
// one side drawing this many times the power of the other's.
constexpr double power_ratio = 1.5;

double model_error(double share) {
  return (power_ratio - 1) * share * (1 - share) / (1 + (power_ratio - 1) * share);
}

// AMD's and Intel's drivers always show a user's own processes, even in a list that is partial.
bool is_unlistable(const Gpu& gpu, const JobPids& job) {
  if (!gpu.processes.missing) return false;
  const std::string vendor = gpu[GpuField::vendor].text_or("");
  const bool lists_own = gpu.processes.missing == Reason::no_permission &&
                         (vendor == "amd" || vendor == "intel") && !job.uses_daemon;
  return !lists_own;
}

// The listed processes of one GPU, classified as the job's or as others'.
struct GpuOccupants {
  /// Holds the positions of the processes that are or may be the job's.
  std::vector<std::size_t> members;
  std::size_t identified = 0;
  bool is_compute_process = false;
  bool is_in_mig = false;
  bool has_other_user = false;
  bool has_other_job = false;  ///< True if the driver says that another job's process computes.

  GpuOccupants(const Gpu& gpu, const JobPids& job) {
    for (std::size_t i = 0; i < gpu.processes.items.size(); ++i) {
      const Process& process = gpu.processes.items[i];
      const bool is_own = job.is_own(pid_of(process));
      const bool is_idle_window = !uses_gpu(process) && process[ProcessField::gpu_util].present();
      if ((is_own && !is_idle_window) || (job.may_have(pid_of(process)) && uses_gpu(process))) {
        members.push_back(i);
        identified += is_own ? 1 : 0;
        is_compute_process =
            is_compute_process || (holds_gpu(process) && process[ProcessField::type].present());
        is_in_mig = is_in_mig || process[ProcessField::gpu_instance].present();
      } else if (uses_gpu(process)) {
        has_other_user = true;
        has_other_job = has_other_job ||
                        (holds_gpu(process) && (process[ProcessField::type].present() ||
                                                process[ProcessField::gpu_util].number() > 0.0));
      }
    }
  }
};

// If no other process uses the GPU, the job also gets the time before its first process and after
// its last.
Value job_share(const Gpu& gpu, const PowerSplit& split, const GpuOccupants& occupants) {
  if (occupants.has_other_user) return split.share_of(occupants.members);
  if (occupants.members.empty() || split.is_idle()) return 1 - split.unlisted();
  // From inside one MIG instance, the other instances may not be visible at all.
  if (occupants.is_in_mig &&
      (!gpu[GpuField::mem_unattributed].present() || has_unlisted_holder(gpu)))
    return {};
  const Value share = split.share_of(occupants.members);
  return share.present() ? 1 - split.unlisted() : share;
}

}  // namespace

void JobTracker::note_start(const std::vector<Gpu>& gpus) {
  before_.clear();
  for (const Gpu& gpu : gpus) {
    before_[gpu.index()] = {gpu[GpuField::mem_used].number_or(HUGE_VAL), is_idle(gpu) == true};
  }
}

void JobTracker::note_gap() {
  for (auto& [gpu, reading] : last_readings_) reading.precedes_gap = true;
}

void JobTracker::drop_unidentified(JobPids& job) {
  has_identified_ = has_identified_ || !job.own.empty();
  if (has_identified_ && !job.uses_daemon) job.unidentified.clear();
}

bool JobTracker::has_unexplained_activity(const Gpu& gpu, bool is_unlistable) const {
  const auto found = before_.find(gpu.index());
  const bool is_new = found != before_.end();
  if (is_unlistable && (!is_new || found->second.was_idle) && is_idle(gpu) == false) return true;
  if (!is_new) return has_unlisted_holder(gpu);
  return !gpu.shares_host_memory() &&
         gpu[GpuField::mem_used].number() > found->second.mebibytes + min_new_process_mib;
}

UsageSums JobTracker::rates_of(const Gpu& gpu, const JobPids& job, double watts) const {
  const PowerSplit split(gpu);
  const GpuOccupants occupants(gpu, job);
  const std::size_t unidentified = occupants.members.size() - occupants.identified;
  const bool cannot_list = is_unlistable(gpu, job);
  UsageSums rates;
  const auto set = [&](UsageTerm use, bool holds) { rates[use] = holds ? 1 : 0; };
  set(UsageTerm::seen, true);
  set(UsageTerm::identified, occupants.identified > 0);
  set(UsageTerm::computing, occupants.is_compute_process);
  set(UsageTerm::unidentified, unidentified > 0);
  set(UsageTerm::via_daemon, unidentified > 0 && job.uses_daemon);
  set(UsageTerm::unlistable, cannot_list);
  set(UsageTerm::unexplained_activity,
      gpu.processes.items.empty() && has_unexplained_activity(gpu, cannot_list));
  set(UsageTerm::other_job, occupants.has_other_job);
  // If several unidentified processes predate gwatt, some are probably not the job's.
  const bool has_several_unidentified = unidentified > 1 && before_.empty();
  const bool has_hidden_holder = !occupants.members.empty() && has_unlisted_holder(gpu);
  set(UsageTerm::shared, occupants.has_other_user || has_hidden_holder || split.unlisted() > 0 ||
                             has_several_unidentified);

  rates[UsageTerm::all] = watts;
  const bool is_left_out = !counts_absences_ && occupants.members.empty();
  const auto share = is_left_out ? std::optional(0.0) : job_share(gpu, split, occupants).number();
  if (!share) {
    rates[UsageTerm::unknown_share] = watts;
    if (!occupants.has_other_job) rates[UsageTerm::unknown_alone] = watts;
    return rates;
  }
  rates[UsageTerm::others] = watts * (1 - *share);
  if (!split.is_idle()) rates[UsageTerm::others_error] = watts * model_error(*share);
  if (!occupants.members.empty()) {
    rates[UsageTerm::present] = watts;
    rates[UsageTerm::own] = watts * *share;
  }
  return rates;
}

void JobTracker::add_gap(const Gpu& gpu, const LastReading& before, const LastReading& after,
                         SensorHistory& history) const {
  const double seconds = after.time - before.time;
  JobPids lasting;
  for (const Process& process : gpu.processes.items) {
    const unsigned pid = pid_of(process);
    if (before.job.is_own(pid) && after.job.is_own(pid) &&
        process[ProcessField::age].number_or(seconds) >= seconds)
      lasting.own.push_back(pid);
  }
  std::ranges::sort(lasting.own);
  // The weight must be what the GPU's energy has of the gap, or the other times' shares are off.
  const double gain = after.counter.number_or(0) - before.counter.number_or(HUGE_VAL);
  const double watts = gain > 0 ? gain / seconds : (before.watts + after.watts) / 2;
  UsageSums rates = rates_of(gpu, lasting, watts);
  // The processes on either side may have run for any part of the gap.
  if (lasting.own.empty())
    rates[UsageTerm::others_error] = watts * std::max(before.share, after.share) / 2;
  history.add_use(gpu.index(), before.time, rates);
  history.add_use(gpu.index(), after.time, rates);
}

void JobTracker::add(const std::vector<Gpu>& gpus, const JobPids& job, double time, bool is_inside,
                     SensorHistory& history) {
  for (const Gpu& gpu : gpus) {
    // A process list that fails briefly is skipped. The readings around it stand for that time.
    const bool has_failed =
        gpu.processes.items.empty() && gpu.processes.missing > Reason::no_permission;
    const bool is_asleep = gpu.processes.missing == Reason::asleep;
    if (has_failed && !is_asleep && (!gpu.is(GpuState::ok) || history.has_use_of(gpu.index())))
      continue;
    double& watts = last_watts_.try_emplace(gpu.index(), 1).first->second;
    if (const double now = plausible_power(gpu).number_or(0); now > 0) watts = now;
    UsageSums rates = rates_of(gpu, job, watts);
    if (is_asleep) rates[UsageTerm::unlistable] = 0;
    const bool shows_job = rates.has(UsageTerm::identified) || rates.has(UsageTerm::unidentified);
    if (!is_inside && !shows_job && history.has_use_of(gpu.index())) continue;
    if (!counts_absences_) {
      LastReading now{time, watts, rates[UsageTerm::own] / watts, gpu[GpuField::energy], job};
      LastReading& last = last_readings_[gpu.index()];
      if (last.precedes_gap) add_gap(gpu, last, now, history);
      last = std::move(now);
    }
    history.add_use(gpu.index(), time, rates);
  }
}

}  // namespace gwatt::energy
