#include "features/report/findings.hpp"

#include <algorithm>
#include <span>

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using text::memory;
using text::percent;
using Verdict = std::optional<Finding>;

// Less than this says nothing of a program's habits.
constexpr double shortest_evidence = 3;

struct GpuEvidence {
  int gpu;
  const GpuHistory& history;
  const Summary& summary;
  std::vector<const GpuHistory*> peers;  ///< Other GPUs of its model that did the same job.
  double origin;                         ///< The summary's start, on the histories' clock.

  /// `time` is when it first showed.
  [[nodiscard]] Finding finding(std::optional<double> time, std::string id, std::string title,
                                std::string evidence, std::string advice) const {
    return {std::move(id),     gpu,
            std::move(title),  std::move(evidence),
            std::move(advice), std::max(time.value_or(origin) - origin, 0.0)};
  }

  /// A fault's advice, after what it means for a job that was elsewhere.
  [[nodiscard]] std::string advice_on_fault(const std::string& advice) const {
    return is_elsewhere() ? "The job was not on this GPU, so its results stand. " + advice : advice;
  }

  [[nodiscard]] bool is_elsewhere() const {
    return !summary.reading_of(gpu).is_counted && summary.gpus.at(gpu).used == false;
  }
};

std::string whole(double number) { return text::format_fixed(number, 0); }

double median_of(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return (numbers[numbers.size() / 2] + numbers[(numbers.size() - 1) / 2]) / 2;
}

Verdict lost(const GpuEvidence& of) {
  const std::optional<double>& time = of.history.lost.first_time();
  if (!time) return std::nullopt;
  return of.finding(time, "gpu_lost", "Lost",
                    "The GPU stopped answering, and the driver gave it up.",
                    of.advice_on_fault("Look for its Xid in `dmesg`. It needs a reset or a reboot, "
                                       "and if this repeats, a check of its power and seating."));
}

Verdict stalled(const GpuEvidence& of) {
  const Condition& silent = of.history.stalled;
  if (silent.integral() < 0.5) return std::nullopt;
  const std::string span = of.summary.has_clock ? text::duration(silent.integral()) + ", " : "";
  return of.finding(
      silent.first_time(), "gpu_stalled", "Stalled",
      "Its driver did not answer for " + span + percent(silent.or_else(0)) + " of the time.",
      of.advice_on_fault("Look for Xid errors in `dmesg`. Work on it has probably "
                         "hung for as long."));
}

Verdict xid(const GpuEvidence& of) {
  std::vector<std::string> raised;
  bool is_the_programs = true;
  double time = HUGE_VAL;
  for (const auto& [number, record] : of.history.xids) {
    const std::size_t count = record.count;
    time = std::min(time, record.first_time);
    raised.push_back("Xid " + std::to_string(number) +
                     (count > 1 ? " (" + std::to_string(count) + " times)" : ""));
    is_the_programs = is_the_programs && is_application_fault(number);
  }
  if (raised.empty()) return std::nullopt;
  std::string advice = "Read the driver's message with `dmesg | grep -i xid`";
  advice +=
      of.is_elsewhere() ? "." : ", and do not trust this run's results until you know the cause.";
  if (is_the_programs && !of.is_elsewhere())
    advice = "That is usually a program's bad memory access: run it under compute-sanitizer.";
  return of.finding(time, "xid", "Driver error",
                    "The driver raised " + text::join(raised, ", ") + ".",
                    of.advice_on_fault(advice));
}

Verdict thermal(const GpuEvidence& of) {
  const Condition& hot = of.history.too_hot;
  if (hot.or_else(0) < 0.02 && hot.integral() < 30) return std::nullopt;
  const auto peak = of.history.temp.value().number();
  return of.finding(hot.first_time(), "thermal_throttling", "Too hot",
                    "Heat held its clocks down for " + percent(hot.or_else(0)) + " of the time" +
                        (peak ? ", at up to " + whole(*peak) + " C." : "."),
                    "Check its fan and the airflow around it.");
}

Verdict power(const GpuEvidence& of) {
  const GpuHistory& history = of.history;
  if (history.overcurrent_events > 0) {
    return of.finding(history.first_overcurrent, "power_throttling", "Over-current",
                      "The board cut its clocks for drawing too much current. Events: " +
                          whole(history.overcurrent_events) + ".",
                      "Each shows as a spike in latency. Choose a lower mode with nvpmodel, or "
                      "check the power supply.");
  }
  // The hardware's slowdown also shows when it is for heat, and for a moment at a clock change.
  const double braked = history.braked.or_else(0) - history.too_hot.or_else(0);
  if (braked >= 0.02) {
    return of.finding(
        history.braked.first_time(), "power_throttling", "Slowed by the hardware",
        "Its power brake or hardware slowdown was on for " + percent(braked) + " of the time.",
        "Check the power supply and the GPU's cables.");
  }
  // A GPU at full work touches its limit, which is worth a word only if it costs clock speed.
  const auto clock = history.capped_clock.value().number();
  // GeForce cards never reach the highest clock that they list.
  const bool ran_free = history.free_clock.seconds() >= shortest_evidence;
  const auto most = (ran_free ? history.free_clock.value() : history.clock_max).number();
  const bool clocks_known = clock && most && *most > 0;
  if (history.power_capped.or_else(0) < 0.2 ||
      (clocks_known && *clock > (ran_free ? 0.9 : 0.85) * *most)) {
    return std::nullopt;
  }
  const auto limit = history.power_limit.number();
  return of.finding(
      history.power_capped.first_time(), "power_throttling", "At its power limit",
      "The limit" + (limit ? " of " + whole(*limit) + " W" : "") + " held its clocks down for " +
          percent(history.power_capped.or_else(0)) + " of the time" +
          (clocks_known ? ", to " + whole(*clock) + " of " + whole(*most) + " MHz." : "."),
      "If speed counts for more than energy, see whether `nvidia-smi -q -d POWER` allows a higher "
      "limit.");
}

Verdict starved(const GpuEvidence& of) {
  const Work& work = of.history.active;
  if (work.gpu_util.seconds() < shortest_evidence || work.starved.or_else(0) < 0.5 ||
      work.gpu_util.or_else(0) >= 60) {
    return std::nullopt;
  }
  return of.finding(
      work.starved.first_time(), "cpu_bound", "Starved by the CPU",
      "While at work it was only " + percent(work.gpu_util.or_else(0) / 100) + " busy. For " +
          percent(work.starved.or_else(0)) +
          " of that time it was mostly idle while the job's own work saturated a CPU core.",
      "Feed it faster: more data loader workers or, if the main process is the busy "
      "one, larger batches.");
}

Verdict crowded(const GpuEvidence& of) {
  const Work& work = of.history.active;
  if (work.gpu_util.seconds() < shortest_evidence || work.crowded.or_else(0) < 0.5 ||
      work.gpu_util.or_else(0) >= 60) {
    return std::nullopt;
  }
  return of.finding(
      work.crowded.first_time(), "host_crowded", "The host is crowded",
      "While at work it was only " + percent(work.gpu_util.or_else(0) / 100) + " busy. For " +
          percent(work.crowded.or_else(0)) + " of that time it was mostly idle while " +
          (of.summary.has_job ? "other programs kept all CPUs busy." : "all CPUs were busy."),
      "See in `top` what keeps the CPUs busy, and give the job cores of its own.");
}

// A server may have little to do, so this is said only of a command's own GPU.
Verdict underused(const GpuEvidence& of) {
  const Mean& util = of.history.active.gpu_util;
  if (!of.history.had_own_process || util.seconds() < 60 || util.or_else(0) >= 30 || starved(of) ||
      crowded(of))
    return std::nullopt;
  return of.finding(of.history.working.first_time(), "underused", "Mostly waiting",
                    "While at work it was only " + percent(util.or_else(0) / 100) +
                        " busy, and no CPU core was saturated.",
                    "Time the program's reads from disk or network, and fetch the next batch while "
                    "this one is computed.");
}

Verdict held_idle(const GpuEvidence& of) {
  const GpuHistory& history = of.history;
  const Condition& idle = history.idle_while_held;
  const bool nearly_always = idle.or_else(0) >= 0.95 && idle.seconds() >= shortest_evidence &&
                             idle.seconds() >= history.gpu_util.seconds() / 2;
  const bool for_long = of.summary.has_clock && history.longest_idle_hold >= 600;
  if (!nearly_always && !for_long) return std::nullopt;
  const auto held = history.memory_held_idle.number();
  return of.finding(
      nearly_always ? idle.first_time() : history.longest_idle_hold_began, "held_idle",
      "Held but idle",
      "It did no work for " +
          (nearly_always ? percent(idle.or_else(0)) + " of the time in which"
                         : text::duration(history.longest_idle_hold) + " on end, while") +
          " " + (history.holder.empty() ? "a program" : history.holder) + " held " +
          (held && *held > 0 ? memory(*held) + " of it." : "it."),
      "If the program does not need it, hide it with CUDA_VISIBLE_DEVICES, so that others can.");
}

Verdict lagging(const GpuEvidence& of) {
  const GpuHistory& history = of.history;
  if (of.peers.empty() || history.active.gpu_util.seconds() < shortest_evidence)
    return std::nullopt;
  std::vector<double> utils;
  std::vector<double> clocks;
  for (const GpuHistory* const peer : of.peers) {
    utils.push_back(peer->gpu_util.or_else(0));
    if (const auto clock = peer->busy_clock.value().number()) clocks.push_back(*clock);
  }
  const auto [least, most] = std::ranges::minmax(utils);
  const auto finding = [&](const std::string& own, const std::string& theirs, const char* advice) {
    return of.finding(history.working.first_time(), "lagging_gpu", "Out of step with the others",
                      own + (utils.size() > 1 ? ", and the others " : ", and the other ") + theirs,
                      advice);
  };
  const auto clock = history.busy_clock.value().number();
  if (clock && history.busy_clock.seconds() >= shortest_evidence && clocks.size() == utils.size() &&
      *clock < 0.88 * std::ranges::min(clocks)) {
    return finding("While busy it ran at " + whole(*clock) + " MHz",
                   "at " + whole(median_of(clocks)) + " MHz.",
                   "The others may be waiting for it: compare its temperature and power limit "
                   "with theirs.");
  }
  const double util = history.gpu_util.or_else(0);
  const bool is_behind = least >= 60 && util <= least - 25;
  const bool is_waited_for = utils.size() > 1 && util >= 90 && most <= util - 25;
  if (most - least > 20 || (!is_behind && !is_waited_for)) return std::nullopt;
  return finding("It was " + percent(util / 100) + " busy", percent(median_of(utils) / 100) + ".",
                 is_behind ? "The others may be waiting for its rank: look at that rank's data "
                             "loading, and at any work that it alone does."
                           : "The others may be waiting for it: spread the work more evenly.");
}

Verdict memory_full(const GpuEvidence& of) {
  const auto peak = of.history.memory.value().number();
  const auto total = of.history.mem_total.number();
  const std::optional<double>& time = of.history.memory_full.first_time();
  if (!peak || !total || !time) return std::nullopt;
  return of.finding(time, "memory_full", "Memory nearly full",
                    "Its memory peaked at " + memory(*peak) + " of " + memory(*total) + ".",
                    "Unless the framework takes it all on purpose, as TensorFlow does, try a "
                    "smaller batch before a larger input fails.");
}

// Programs allocate as they start, so the first fifth is left out.
Verdict memory_growing(const GpuEvidence& of) {
  constexpr std::size_t parts = 5;
  const Timeline& timeline = of.summary.timeline;
  const auto found = timeline.series().find({ChartKind::mem_used, of.gpu});
  // The chart is the whole GPU's, so on a shared one the growth may be another job's.
  if (found == timeline.series().end() || of.summary.reading_of(of.gpu).is_shared())
    return std::nullopt;
  const std::span buckets(found->second.buckets);
  if (buckets.size() < 2 * parts || timeline.length() < shortest_evidence) return std::nullopt;
  std::vector<double> levels;
  for (std::size_t part = 1; part < parts; ++part) {
    std::vector<double> means;
    for (std::size_t i = buckets.size() * part / parts; i < buckets.size() * (part + 1) / parts;
         ++i) {
      means.push_back(buckets[i].mean());
    }
    levels.push_back(median_of(means));
  }
  const double growth = levels.back() - levels.front();
  const auto stalls = [&](double level, double next) { return next - level < growth / 8; };
  if (growth < std::max(64.0, 0.005 * of.history.mem_total.number_or(0)) ||
      std::ranges::adjacent_find(levels, stalls) != levels.end()) {
    return std::nullopt;
  }
  return of.finding(of.origin + timeline.length() / parts, "memory_growing", "Memory keeps growing",
                    "Well after the start, its memory still rose steadily, from " +
                        whole(levels.front()) + " to " + whole(levels.back()) + " MiB.",
                    "Look for tensors that are kept from step to step, such as a loss that is "
                    "added up without .item().");
}

constexpr const char* advice_on_sharing =
    "Its speed, and the figures of the whole GPU, include their work. Measure on a GPU of your "
    "own, "
    "such as `gwatt pick` finds.";

Verdict stranger(const GpuEvidence& of) {
  const Condition& shared = of.history.shared_with_stranger;
  if (of.history.stranger.empty()) return std::nullopt;
  return of.finding(shared.first_time(), "other_user", "Shared with another user",
                    "For " + percent(shared.or_else(0)) +
                        " of the job's time on it, two users had it: " + of.history.stranger + ".",
                    advice_on_sharing);
}

Verdict other_job(const GpuEvidence& of) {
  const Condition& shared = of.history.shared_with_own_user;
  if (of.history.other_job.empty()) return std::nullopt;
  return of.finding(
      shared.first_time(), "other_job", "Shared with another job",
      "For " + percent(shared.or_else(0)) +
          " of the job's time on it, two jobs of one user had it: " + of.history.other_job + ".",
      advice_on_sharing);
}

Verdict idle_tensor_cores(const GpuEvidence& of) {
  const Mean& tensor = of.history.busy_tensor_activity;
  if (tensor.seconds() < std::max(shortest_evidence, of.history.gpu_util.seconds() / 2) ||
      tensor.or_else(0) >= 2) {
    return std::nullopt;
  }
  return of.finding(
      of.history.working.first_time(), "tensor_cores_idle", "Tensor cores idle",
      "While it was busy, its tensor cores worked " + percent(tensor.or_else(0) / 100) +
          " of the time.",
      "If the work is matrix arithmetic, try bfloat16 or TF32, as with torch.autocast.");
}

// Without a command or an owner to go by, two GPUs may well do different jobs. Three that agree
// probably do not.
std::vector<const GpuHistory*> peers_of(const GpuHistory& one,
                                        const std::vector<const GpuHistory*>& judged) {
  std::vector<const GpuHistory*> peers;
  for (const GpuHistory* const other : judged) {
    if (other != &one && other->name == one.name &&
        (one.had_own_process || other->owner == one.owner) &&
        other->active.gpu_util.seconds() >= shortest_evidence) {
      peers.push_back(other);
    }
  }
  if (peers.size() == 1 && !one.had_own_process && one.owner.empty()) peers.clear();
  return peers;
}

}  // namespace

std::vector<Finding> find_troubles(const std::map<int, GpuHistory>& histories,
                                   const Summary& summary, double origin) {
  const auto is_judged = [&](int gpu) { return summary.reading_of(gpu).is_counted; };
  std::vector<const GpuHistory*> judged;
  for (const auto& [gpu, history] : histories) {
    if (is_judged(gpu)) judged.push_back(&history);
  }
  std::vector<GpuEvidence> cases;
  cases.reserve(histories.size());
  for (const auto& [gpu, history] : histories) {
    cases.push_back({gpu, history, summary, peers_of(history, judged), origin});
  }
  std::vector<Finding> findings;
  const auto look = [&](std::initializer_list<Verdict (*)(const GpuEvidence&)> checks,
                        const auto& at) {
    for (const auto check : checks) {
      for (const GpuEvidence& one : cases) {
        if (Verdict verdict = at(one.gpu) ? check(one) : std::nullopt) {
          findings.push_back(std::move(*verdict));
        }
      }
    }
  };
  look({lost, xid, stalled}, [](int) { return true; });
  look({thermal, stranger, other_job, starved, crowded, underused, held_idle, lagging, power,
        memory_full, memory_growing, idle_tensor_cores},
       is_judged);
  return findings;
}

}  // namespace gwatt::app
