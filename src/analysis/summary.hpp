// What a run, or a part of a file, cost and what held it back. docs/run.md describes each member.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/spread.hpp"
#include "analysis/timeline.hpp"
#include "energy/measurement.hpp"
#include "energy/shares.hpp"

namespace gwatt::analysis {

/// Where one of a cluster's GPUs is.
struct Place {
  std::string host;
  int index = 0;
};

struct GpuSummary {
  Value name, uuid;
  std::optional<bool> used;  ///< By the command; absent where that is not known.
  Value peak_power, mean_gpu_util, idle_share, peak_mem_used, mem_total, peak_temp, throttled_time;
  std::optional<energy::Shares> shares;
  /// In a cluster's report only.
  std::optional<Place> place = {};
  Value held = {}, idle_energy = {};

  [[nodiscard]] bool may_be_used() const { return used.value_or(true); }
};

struct SectionSummary {
  std::string name;
  double count = 0;
  energy::Measurement measurement;
};

struct RunSummary {
  Value exit_status;
  energy::Measurement measurement;
};

struct CounterSummary {
  std::string name;
  double total = 0;
};

/// In seconds and joules. The energy includes the idle energy.
struct UserSummary {
  Value user, held, busy, energy, idle_energy, unmeasured;
};

struct Finding {
  std::string id;
  int gpu = 0;
  std::string title, evidence, advice;
};

struct Repeats {
  Spread duration, energy, used_energy;
};

struct Summary {
  bool has_clock = true;  ///< Without one, no time in here means anything.
  Value start, hostname, command, exit_status, signal, cpu_time, peak_ram_used;
  Value power_mode;  ///< A Jetson's, at the start.
  energy::Measurement measurement;
  std::map<int, GpuSummary> gpus;
  /// Those that the command used, else those that it may have used, else all.
  std::vector<int> counted_gpus;
  std::vector<SectionSummary> sections;
  std::vector<CounterSummary> counters;
  std::vector<RunSummary> runs;
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  Timeline timeline;

  /// A cluster's report has a subject, such as `Slurm job 7`, and only that one's energy.
  Value subject;
  std::vector<UserSummary> users;
  bool is_partial = false;  ///< The server has said that some of its data is missing.

  /// The sums of what is known.
  [[nodiscard]] UserSummary all_users() const;
  [[nodiscard]] bool has_only_users() const { return subject.present() && gpus.empty(); }

  [[nodiscard]] energy::Total used(const energy::Measurement& part) const {
    return part.total(counted_gpus);
  }

  /// Over the runs, if there are several.
  [[nodiscard]] std::optional<Repeats> repeats() const;
};

/// `amount / count`; absent for a count of nothing.
inline Value per(const Value& amount, double count) {
  return count > 0 || !amount.present() ? scaled(amount, 1, count) : Reason::pending;
}

}  // namespace gwatt::analysis
