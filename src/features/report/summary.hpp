// What a run, or a part of a file, cost and what held it back, and a cluster's usage report.
// docs/reference/run.md describes each member.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>
#include "features/report/spread.hpp"
#include "features/report/timeline.hpp"
#include "lib/energy/measurement.hpp"
#include "lib/energy/shares.hpp"
#include "lib/model/value.hpp"

namespace gwatt::app {

/// Where one of a cluster's GPUs is.
struct GpuLocation {
  std::string host;
  int index = 0;
};

struct GpuSummary {
  Value name, uuid;
  std::optional<bool> used;  ///< By the command; absent where that is not known.
  Value peak_power, mean_gpu_util, idle_share, peak_mem_used, mem_total, peak_temp, throttled_time;
  Value device_peak_mem_used;  ///< `peak_mem_used` is the job's own where the GPU was shared.
  std::optional<energy::EnergyShares> shares;
  /// In a cluster's report only.
  std::optional<GpuLocation> place = {};
  Value held = {}, idle_energy = {};
};

/// A counter over a run or a section, or those of its series that have one set of labels.
struct CounterSummary {
  std::string name;  ///< Or the labels.
  Value total, rate;
  double workers = 0;  ///< 0 if that is not known.
  /// If not, it changed too seldom to tell when it moved, and its figures are of the whole run.
  bool is_timed = false;
  double paused = 0;  ///< Seconds between its changes that are left out.
  /// Joules for each unit.
  energy::EnergyTotal energy, widest;
  std::array<energy::EnergyTotal, host_parts.size()> host;
};

struct RunCounter : CounterSummary {
  std::vector<CounterSummary> labels;
};

struct SectionCount {
  double amount = 0;
  double resolution = 0;  ///< The mean seconds between the readings that it comes from.
  /// Counted between two readings between which the section also began, or ended.
  double at_begin = 0, at_end = 0;
};

struct SectionSummary {
  std::string name;
  double count = 0;
  energy::Measurement measurement;
  std::map<std::string, SectionCount> counts = {};  ///< Until `counters` is made of them.
  std::vector<CounterSummary> counters = {};
};

struct RunSummary {
  Value exit_status;
  energy::Measurement measurement;
};

/// In seconds and joules. The energy includes the idle energy.
struct UserSummary {
  Value user, held, busy, energy, idle_energy, unmeasured;
};

struct Finding {
  std::string id;
  int gpu = 0;
  std::string title, evidence, advice;
  double offset = 0;  ///< Seconds from the summary's start until it first showed.
};

struct Repeats {
  Spread duration, energy, used_energy;
};

struct Summary {
  bool has_clock = true;  ///< Without one, no time in here means anything.
  bool has_job = false;   ///< Otherwise it is of a log's whole GPUs, or a cluster's.
  bool gpus_are_named = false;
  Value start, hostname, command, exit_status, signal, cpu_time, peak_ram_used;
  Value power_mode;  ///< A Jetson's, at the start.
  energy::Measurement measurement;
  std::map<int, GpuSummary> gpus;
  std::vector<SectionSummary> sections;
  std::vector<RunCounter> counters;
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

  [[nodiscard]] const energy::GpuEnergy& reading_of(int gpu) const;

  /// Whether having no findings says anything.
  [[nodiscard]] bool is_judged() const;

  /// The mean of the job's GPUs.
  [[nodiscard]] Value mean_gpu_util() const;
  /// What was seen of the job's GPUs, where too little was for their `energy`.
  [[nodiscard]] Value partial_energy() const;

  /// Over the runs, if there are several.
  [[nodiscard]] std::optional<Repeats> repeats() const;
};

using energy::per;

struct UsageReport {
  struct Row {
    std::vector<Value> names;  ///< One for each of the columns.
    UserSummary usage;
  };

  std::string by;                    ///< What a row is, as in `job`.
  std::vector<std::string> columns;  ///< What tells the rows apart, as in `job` and `user`.
  std::vector<Row> rows;             ///< Those that have used the most come first.
  Summary summary;                   ///< The window, the notes, and the same use by user. No GPUs.
};

}  // namespace gwatt::app
