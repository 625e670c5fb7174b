#include "features/report/findings.hpp"

#include <span>

#include "lib/health/advice.hpp"
#include "lib/health/xids.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using text::memory;
using text::percent;

// A shorter time says nothing about a program's usual behaviour.
constexpr double min_evidence_seconds = 3;

struct GpuEvidence {
  int gpu;
  const GpuHistory& history;
  const Summary& summary;
  std::vector<const GpuHistory*> peers;  ///< Other GPUs of its model that did the same job.
  double origin;                         ///< The summary's start, on the histories' clock.

  /// `time` is when the problem first showed.
  [[nodiscard]] Finding finding(std::optional<double> time, std::string id, std::string title,
                                std::string evidence, std::string advice) const {
    return {std::move(id),     gpu,
            std::move(title),  std::move(evidence),
            std::move(advice), std::max(time.value_or(origin) - origin, 0.0)};
  }

  /// Returns the advice, after a reassurance if the job was not on this GPU.
  [[nodiscard]] std::string advice_on_fault(const std::string& advice) const {
    return is_elsewhere() ? "The job was not on this GPU, so its results stand. " + advice : advice;
  }

  [[nodiscard]] bool is_elsewhere() const {
    return !summary.reading_of(gpu).is_counted && summary.gpus.at(gpu).used == false;
  }
};

std::string whole_number(double number) { return text::format_fixed(number, 0); }

double median_of(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return (numbers[numbers.size() / 2] + numbers[(numbers.size() - 1) / 2]) / 2;
}

std::optional<Finding> check_lost(const GpuEvidence& seen) {
  const std::optional<double>& time = seen.history.lost.first_time();
  if (!time) return std::nullopt;
  return seen.finding(
      time, "gpu_lost", "Lost", "The GPU stopped answering, and the driver gave it up.",
      seen.advice_on_fault("Look for its Xid in `dmesg`. It needs a reset or a reboot, "
                           "and if this repeats, a check of its power and seating."));
}

std::optional<Finding> check_stalled(const GpuEvidence& seen) {
  const TimeShare& silent = seen.history.stalled;
  if (silent.integral() < 0.5) return std::nullopt;
  const std::string span = seen.summary.has_clock ? text::duration(silent.integral()) + ", " : "";
  return seen.finding(
      silent.first_time(), "gpu_stalled", "Stalled",
      "Its driver did not answer for " + span + percent(silent.value_or(0)) + " of the time.",
      seen.advice_on_fault("Look for Xid errors in `dmesg`. Work on it has probably "
                           "hung for as long."));
}

std::string advice_on_xid(const health::XidInfo& worst, bool is_elsewhere) {
  if (worst.is_programs)
    return is_elsewhere
               ? "It is usually another program's fault."
               : "That is usually a program's bad memory access: run it under compute-sanitizer.";
  const std::string need = "The GPU " + std::string(health::need_of(worst.action));
  if (worst.status != HealthStatus::fail || is_elsewhere) return need + ": see `gwatt health`.";
  return need +
         ": see `gwatt health`, and do not trust this run's results until you know the cause.";
}

std::optional<Finding> check_xid(const GpuEvidence& seen) {
  std::vector<std::string> raised;
  std::optional<health::XidInfo> worst;
  double time = HUGE_VAL;
  for (const auto& [number, record] : seen.history.xids) {
    const health::XidInfo info = health::xid_info(number);
    if (info.is_harmless()) continue;
    time = std::min(time, record.first_time);
    const std::string repeats =
        record.count > 1 ? ", " + std::to_string(record.count) + " times" : "";
    raised.push_back(
        (number == health::xid_unavailable ? "an event" : "Xid " + std::to_string(number)) + " (" +
        std::string(info.name) + repeats + ")");
    if (!worst || std::pair(info.status, info.action) > std::pair(worst->status, worst->action))
      worst = info;
  }
  if (!worst) return std::nullopt;
  return seen.finding(time, "xid", "Driver error",
                      "The driver raised " + text::join(raised, ", ") + ".",
                      seen.advice_on_fault(advice_on_xid(*worst, seen.is_elsewhere())));
}

std::optional<Finding> check_unhealthy(const GpuEvidence& seen) {
  const std::optional<HealthReason>& failure = seen.history.failure;
  const auto tells_of_it = [&](const auto& entry) {
    return health::xid_info(entry.first).status == HealthStatus::fail;
  };
  if (!failure || std::ranges::any_of(seen.history.xids, tells_of_it)) return std::nullopt;
  return seen.finding(seen.history.failed_at, "gpu_unhealthy", "Unhealthy",
                      "It fails its health check: " + failure->title + ".",
                      "It " + std::string(health::need_of(failure->action)) +
                          ": see `gwatt health`. Check this run's results.");
}

std::optional<Finding> check_thermal(const GpuEvidence& seen) {
  const TimeShare& hot = seen.history.too_hot;
  if (hot.value_or(0) < 0.02 && hot.integral() < 30) return std::nullopt;
  const auto peak = seen.history.temp.value().number();
  return seen.finding(hot.first_time(), "thermal_throttling", "Too hot",
                      "Heat held its clocks down for " + percent(hot.value_or(0)) + " of the time" +
                          (peak ? ", at up to " + whole_number(*peak) + " C." : "."),
                      "Check its fan and the airflow around it.");
}

std::optional<Finding> check_power(const GpuEvidence& seen) {
  const GpuHistory& history = seen.history;
  if (history.overcurrent_events > 0) {
    return seen.finding(history.first_overcurrent, "power_throttling", "Over-current",
                        "The board cut its clocks for drawing too much current. Events: " +
                            whole_number(history.overcurrent_events) + ".",
                        "Each shows as a spike in latency. Choose a lower mode with nvpmodel, or "
                        "check the power supply.");
  }
  // The hardware's slowdown also shows when it is for heat, and for a moment at a clock change.
  const double hardware_slowdown =
      history.hardware_slowdown.value_or(0) - history.too_hot.value_or(0);
  if (hardware_slowdown >= 0.02) {
    return seen.finding(history.hardware_slowdown.first_time(), "power_throttling",
                        "Slowed by the hardware",
                        "Its power brake or hardware slowdown was on for " +
                            percent(hardware_slowdown) + " of the time.",
                        "Check the power supply and the GPU's cables.");
  }
  if (seen.summary.was_governed(seen.gpu)) return std::nullopt;
  // A busy GPU often touches its power limit. That is reported only if it costs clock speed.
  const auto clock = history.capped_clock.value().number();
  // GeForce cards never reach the highest clock that they list.
  const bool ran_free = history.free_clock.seconds() >= min_evidence_seconds;
  const auto max = (ran_free ? history.free_clock.value() : history.clock_max).number();
  const bool clocks_known = clock && max && *max > 0;
  if (history.power_capped.value_or(0) < 0.2 ||
      (clocks_known && *clock > (ran_free ? 0.9 : 0.85) * *max)) {
    return std::nullopt;
  }
  const auto limit = history.power_limit.number();
  return seen.finding(
      history.power_capped.first_time(), "power_throttling", "At its power limit",
      "The limit" + (limit ? " of " + whole_number(*limit) + " W" : "") +
          " held its clocks down for " + percent(history.power_capped.value_or(0)) +
          " of the time" +
          (clocks_known ? ", to " + whole_number(*clock) + " of " + whole_number(*max) + " MHz."
                        : "."),
      "If speed counts for more than energy, see whether `nvidia-smi -q -d POWER` allows a higher "
      "limit.");
}

// Returns whether `cause` explains a low utilisation for at least half of the time at work.
bool is_held_back_by(const TimeShare& cause, const WorkProfile& work) {
  return work.gpu_util.seconds() >= min_evidence_seconds && cause.value_or(0) >= 0.5 &&
         work.gpu_util.value_or(0) < 60;
}

std::string only_busy(const WorkProfile& work) {
  return "While at work it was only " + percent(work.gpu_util.value_or(0) / 100) + " busy";
}

std::string mostly_idle_while(const TimeShare& cause, const WorkProfile& work, const char* what) {
  return only_busy(work) + ". For " + percent(cause.value_or(0)) +
         " of that time it was mostly idle while " + what;
}

std::optional<Finding> check_starved(const GpuEvidence& seen) {
  const WorkProfile& work = seen.history.active;
  if (!is_held_back_by(work.starved, work)) return std::nullopt;
  return seen.finding(
      work.starved.first_time(), "cpu_bound", "Starved by the CPU",
      mostly_idle_while(work.starved, work, "the job's own work saturated a CPU core."),
      "Feed it faster: more data loader workers or, if the main process is the busy one, larger "
      "batches.");
}

std::optional<Finding> check_host_saturated(const GpuEvidence& seen) {
  const WorkProfile& work = seen.history.active;
  if (!is_held_back_by(work.host_saturated, work)) return std::nullopt;
  const char* const cause =
      seen.summary.has_job ? "other programs kept all CPUs busy." : "all CPUs were busy.";
  return seen.finding(work.host_saturated.first_time(), "host_crowded", "The host is crowded",
                      mostly_idle_while(work.host_saturated, work, cause),
                      "See in `top` what keeps the CPUs busy, and give the job cores of its own.");
}

// A server may have little to do, so only a command's own GPU is checked.
std::optional<Finding> check_underused(const GpuEvidence& seen) {
  const TimeWeightedMean& util = seen.history.active.gpu_util;
  if (!seen.history.had_own_process || util.seconds() < 60 || util.value_or(0) >= 30 ||
      check_starved(seen) || check_host_saturated(seen))
    return std::nullopt;
  return seen.finding(
      seen.history.working.first_time(), "underused", "Mostly waiting",
      only_busy(seen.history.active) + ", and no CPU core was saturated.",
      "Time the program's reads from disk or network, and fetch the next batch while "
      "this one is computed.");
}

std::optional<Finding> check_held_idle(const GpuEvidence& seen) {
  const GpuHistory& history = seen.history;
  const TimeShare& idle = history.idle_while_held;
  const bool nearly_always = idle.value_or(0) >= 0.95 && idle.seconds() >= min_evidence_seconds &&
                             idle.seconds() >= history.gpu_util.seconds() / 2;
  const bool for_long = seen.summary.has_clock && history.max_idle_seconds >= 600;
  if (!nearly_always && !for_long) return std::nullopt;
  const auto held = history.memory_held_idle.number();
  return seen.finding(
      nearly_always ? idle.first_time() : history.max_idle_start, "held_idle", "Held but idle",
      "It did no work for " +
          (nearly_always ? percent(idle.value_or(0)) + " of the time in which"
                         : text::duration(history.max_idle_seconds) + " on end, while") +
          " " + (history.holder.empty() ? "a program" : history.holder) + " held " +
          (held && *held > 0 ? memory(*held) + " of it." : "it."),
      "If the program does not need it, hide it with CUDA_VISIBLE_DEVICES, so that others can.");
}

std::optional<Finding> check_lagging(const GpuEvidence& seen) {
  const GpuHistory& history = seen.history;
  if (seen.peers.empty() || history.active.gpu_util.seconds() < min_evidence_seconds)
    return std::nullopt;
  std::vector<double> utils;
  std::vector<double> clocks;
  for (const GpuHistory* const peer : seen.peers) {
    utils.push_back(peer->gpu_util.value_or(0));
    if (const auto clock = peer->busy_clock.value().number()) clocks.push_back(*clock);
  }
  const auto [min, max] = std::ranges::minmax(utils);
  const auto finding = [&](const std::string& own, const std::string& theirs, const char* advice) {
    return seen.finding(
        history.working.first_time(), "lagging_gpu", "Out of step with the others",
        own + (utils.size() > 1 ? ", and the others " : ", and the other ") + theirs, advice);
  };
  const auto clock = history.busy_clock.value().number();
  if (clock && history.busy_clock.seconds() >= min_evidence_seconds &&
      clocks.size() == utils.size() && *clock < 0.88 * std::ranges::min(clocks)) {
    return finding("While busy it ran at " + whole_number(*clock) + " MHz",
                   "at " + whole_number(median_of(clocks)) + " MHz.",
                   "The others may be waiting for it: compare its temperature and power limit "
                   "with theirs.");
  }
  const double util = history.gpu_util.value_or(0);
  const bool is_behind = min >= 60 && util <= min - 25;
  const bool is_waited_for = utils.size() > 1 && util >= 90 && max <= util - 25;
  if (max - min > 20 || (!is_behind && !is_waited_for)) return std::nullopt;
  return finding("It was " + percent(util / 100) + " busy", percent(median_of(utils) / 100) + ".",
                 is_behind ? "The others may be waiting for its rank: look at that rank's data "
                             "loading, and at any work that it alone does."
                           : "The others may be waiting for it: spread the work more evenly.");
}

std::optional<Finding> check_memory_full(const GpuEvidence& seen) {
  const auto peak = seen.history.memory.value().number();
  const auto total = seen.history.mem_total.number();
  const std::optional<double>& time = seen.history.memory_full.first_time();
  if (!peak || !total || !time) return std::nullopt;
  return seen.finding(time, "memory_full", "Memory nearly full",
                      "Its memory peaked at " + memory(*peak) + " of " + memory(*total) + ".",
                      "Unless the framework takes it all on purpose, as TensorFlow does, try a "
                      "smaller batch before a larger input fails.");
}

// Programs allocate as they start, so the first fifth is left out.
std::optional<Finding> check_memory_growing(const GpuEvidence& seen) {
  constexpr std::size_t parts = 5;
  const Timeline& timeline = seen.summary.timeline;
  const auto found = timeline.series().find({ChartKind::mem_used, seen.gpu});
  // The chart is the whole GPU's, so on a shared one the growth may be another job's.
  if (found == timeline.series().end() || seen.summary.reading_of(seen.gpu).is_shared())
    return std::nullopt;
  const std::span buckets(found->second.buckets);
  if (buckets.size() < 2 * parts || timeline.length() < min_evidence_seconds) return std::nullopt;
  std::vector<double> levels;
  for (std::size_t part = 1; part < parts; ++part) {
    const std::size_t begin = buckets.size() * part / parts,
                      end = buckets.size() * (part + 1) / parts;
    levels.push_back(
        median_of(mapped(buckets.subspan(begin, end - begin), &Timeline::Bucket::mean)));
  }
  const double growth = levels.back() - levels.front();
  const auto stalls = [&](double level, double next) { return next - level < growth / 8; };
  if (growth < std::max(64.0, 0.005 * seen.history.mem_total.number_or(0)) ||
      std::ranges::adjacent_find(levels, stalls) != levels.end()) {
    return std::nullopt;
  }
  return seen.finding(
      seen.origin + timeline.length() / parts, "memory_growing", "Memory keeps growing",
      "Well after the start, its memory still rose steadily, from " + whole_number(levels.front()) +
          " to " + whole_number(levels.back()) + " MiB.",
      "Look for tensors that are kept from step to step, such as a loss that is "
      "added up without .item().");
}

// `sharers` describes the two processes, and is empty if the GPU was not shared in that way.
std::optional<Finding> sharing(const GpuEvidence& seen, const TimeShare& shared,
                               const std::string& sharers, const char* id, const char* title,
                               const char* who) {
  if (sharers.empty()) return std::nullopt;
  return seen.finding(
      shared.first_time(), id, title,
      "For " + percent(shared.value_or(0)) + " of the job's time on it, " + who +
          " had it: " + sharers + ".",
      "Its speed, and the figures of the whole GPU, include their work. Measure on a GPU of your "
      "own, such as `gwatt pick` finds.");
}

std::optional<Finding> check_other_user(const GpuEvidence& seen) {
  return sharing(seen, seen.history.shared_with_other_user, seen.history.other_user, "other_user",
                 "Shared with another user", "two users");
}

std::optional<Finding> check_other_job(const GpuEvidence& seen) {
  return sharing(seen, seen.history.shared_with_own_user, seen.history.other_job, "other_job",
                 "Shared with another job", "two jobs of one user");
}

std::optional<Finding> check_idle_tensor_cores(const GpuEvidence& seen) {
  const TimeWeightedMean& tensor = seen.history.busy_tensor_activity;
  if (tensor.seconds() < std::max(min_evidence_seconds, seen.history.gpu_util.seconds() / 2) ||
      tensor.value_or(0) >= 2) {
    return std::nullopt;
  }
  return seen.finding(
      seen.history.working.first_time(), "tensor_cores_idle", "Tensor cores idle",
      "While it was busy, its tensor cores worked " + percent(tensor.value_or(0) / 100) +
          " of the time.",
      "If the work is matrix arithmetic, try bfloat16 or TF32, as with torch.autocast.");
}

// Without a command or an owner to go by, two GPUs may well do different jobs. Three that agree
// probably do not.
std::vector<const GpuHistory*> peers_of(const GpuHistory& one, const std::map<int, GpuHistory>& all,
                                        const Summary& summary) {
  std::vector<const GpuHistory*> peers;
  for (const auto& [gpu, other] : all) {
    if (summary.reading_of(gpu).is_counted && &other != &one && other.name == one.name &&
        (one.had_own_process || other.owner == one.owner) &&
        other.active.gpu_util.seconds() >= min_evidence_seconds) {
      peers.push_back(&other);
    }
  }
  if (peers.size() == 1 && !one.had_own_process && one.owner.empty()) peers.clear();
  return peers;
}

struct FindingCheck {
  std::optional<Finding> (*run)(const GpuEvidence&);
  bool is_fault = false;  // A fault is reported on every GPU, and any other finding on the job's.
};

// The checks, most serious first. Add a line here for a new finding.
constexpr auto finding_checks = std::to_array<FindingCheck>({
    {.run = check_lost, .is_fault = true},
    {.run = check_xid, .is_fault = true},
    {.run = check_stalled, .is_fault = true},
    {check_unhealthy},
    {check_thermal},
    {check_other_user},
    {check_other_job},
    {check_starved},
    {check_host_saturated},
    {check_underused},
    {check_held_idle},
    {check_lagging},
    {check_power},
    {check_memory_full},
    {check_memory_growing},
    {check_idle_tensor_cores},
});

}  // namespace

std::vector<Finding> check_gpus(const std::map<int, GpuHistory>& histories, const Summary& summary,
                                double origin) {
  const auto gpus = mapped(histories, [&](const auto& entry) {
    const auto& [gpu, history] = entry;
    return GpuEvidence{gpu, history, summary, peers_of(history, histories, summary), origin};
  });
  std::vector<Finding> findings;
  for (const FindingCheck& check : finding_checks) {
    for (const GpuEvidence& evidence : gpus) {
      if (!check.is_fault && !summary.reading_of(evidence.gpu).is_counted) continue;
      if (auto finding = check.run(evidence)) findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

void drop_single_job_findings(std::vector<Finding>& findings) {
  std::erase_if(findings, [](const Finding& finding) {
    return finding.id == "lagging_gpu" || finding.id == "memory_growing";
  });
}

}  // namespace gwatt::app
