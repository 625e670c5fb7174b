// The summary of a run or a file, with what it cost and what held it back, and a cluster's usage
// report. docs/reference/run.md describes each member.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "features/report/activity.hpp"
#include "features/report/cost.hpp"
#include "features/report/timeline.hpp"
#include "lib/energy/measurement.hpp"
#include "lib/energy/shares.hpp"
#include "lib/model/fields.hpp"
#include "lib/model/generic.hpp"
#include "pipeline/governor_report.hpp"

namespace gwatt::app {

/// Where one of a cluster's GPUs is.
struct GpuLocation {
  std::string host;
  int index = 0;
};

/// A summary gives the mean of each of these that its ticks have.
inline constexpr std::array averaged_fields{
    GpuField::fan_speed,   GpuField::gpu_clock,       GpuField::mem_util,
    GpuField::sm_activity, GpuField::tensor_activity, GpuField::enc_util,
    GpuField::dec_util,    GpuField::pci_tx,          GpuField::pci_rx};

struct GpuSummary {
  Value name, uuid;
  std::optional<bool> used;  ///< Says whether the command used the GPU, if that is known.
  Value peak_power, mean_gpu_util, idle_share, peak_mem_used, mem_total, peak_temp, throttled_time;
  Value device_peak_mem_used;  ///< `peak_mem_used` is the job's own where the GPU was shared.
  std::optional<energy::EnergyShares> shares;
  /// These are the means of those `averaged_fields` that were read.
  std::map<GpuField, double> means = {};
  /// Only a cluster's report has the next four.
  std::optional<GpuLocation> place = {};
  Value held = {}, allocated = {}, idle_energy = {};
};

/// A counter over a run or a section, or those of its series that have one set of labels.
struct CounterSummary {
  std::string name;    ///< A labelled series has its labels here.
  std::string source;  ///< See CounterId.
  Value total, rate;
  double workers = 0;  ///< The count is 0 if it is not known.
  /// If this is false, the counter changed too seldom to be timed, and its figures are of the whole
  /// run.
  bool is_timed = false;
  double moving = 0, paused = 0;  ///< These count the seconds that are timed, and those left out.
  /// These energies are in joules per unit.
  energy::EnergyTotal energy, widest;
  std::array<energy::EnergyTotal, host_parts.size()> host;

  /// Workers may each count the same steps, unless gwatt has done the counting.
  [[nodiscard]] bool has_figures_per_worker() const { return workers > 1 && source.empty(); }
};

struct RunCounter : CounterSummary {
  std::vector<CounterSummary> labels;
};

struct GaugeSummary {
  std::string name;
  bool is_latency = false;  ///< Its unit is then the second, and its mean is over requests.
  Value mean, min, max;
};

struct SectionCount {
  double amount = 0;
  double resolution = 0;  ///< This is the mean time between the readings behind the amount.
  /// These amounts were counted between two readings between which the section also began, or
  /// ended.
  double at_begin = 0, at_end = 0;
};

struct SectionSummary {
  std::string name;
  double count = 0;
  energy::Measurement measurement;
  /// These are kept only until `counters` is made from them.
  std::map<std::string, SectionCount> counts = {};
  std::vector<CounterSummary> counters = {};
  Value power_mode = {};  ///< This is a Jetson's mode when the section first began.
};

struct RunSummary {
  Value exit_status;
  energy::Measurement measurement;
  Value power_mode = {};  ///< This is a Jetson's mode when the run began.
};

/// A user's times in seconds and energies in joules. The energy includes the idle energy.
struct UserSummary {
  Value user, held, busy, energy, idle_energy, unmeasured;
  Value allocated = {};     ///< This is absent where no scheduler was asked.
  Value unused = {};        ///< This is the allocated time that was seen to be without a process.
  bool is_partial = false;  ///< Some of the use is not known.

  /// Returns the time for which the GPUs were allocated or held, whichever is more.
  [[nodiscard]] double taken() const { return std::max(allocated.number_or(0), held.number_or(0)); }
  [[nodiscard]] ChargedUse charged_use() const { return {energy, taken()}; }
  /// Returns the part of that time that was seen to be without work.
  [[nodiscard]] double wasted() const {
    const double working = std::min(busy.number_or(HUGE_VAL), held.number_or(0));
    return std::min(unused.number_or(0) + held.number_or(0), taken()) - working;
  }
};

struct Finding {
  std::string id;
  std::optional<int> gpu;  ///< This is absent for a finding about the whole job.
  std::string title, evidence, advice;
  /// Counts the seconds from the summary's start until the problem first showed.
  double offset = 0;
};

/// The mean and the standard deviation of some values.
struct Spread {
  Value mean, stdev;

  /// Both are absent if any value is. The deviation is also absent for a single value.
  static Spread of(const std::vector<Value>& values);
};

struct Repeats {
  Spread duration, energy, used_energy;
};

struct Summary {
  bool has_clock = true;  ///< Without a clock, the summary's times mean nothing.
  /// Without a job, the summary is of a log's whole GPUs, or of a cluster's.
  bool has_job = false;
  bool gpus_are_named = false;
  bool lacks_power_column = false;  ///< The log was written without power.
  bool has_unplaced_fault = false;  ///< The log tells of a lost GPU, but not of which.
  Value start, hostname, command, exit_status, signal, cpu_time, peak_ram_used;
  Value power_mode;  ///< This is a Jetson's mode at the start.
  energy::Measurement measurement;
  std::map<int, GpuSummary> gpus;
  std::vector<SectionSummary> sections;
  std::vector<RunCounter> counters;
  std::vector<GaugeSummary> gauges;
  std::vector<RunSummary> runs;
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  Timeline timeline;
  CostRates rates;
  std::optional<GovernorReport> governor;
  std::optional<Activity> activity;     ///< Only a file's summary has this, unless it is of a run.
  std::optional<ChosenJob> chosen_job;  ///< This is the job of --pid, --user or --job in a file.

  /// A cluster's report has a subject, such as `Slurm job 7`, and only that one's energy.
  Value subject;
  std::vector<UserSummary> users;
  bool is_partial = false;  ///< Some use is missing. The first note says why.

  /// Returns the sums over the users, of the values that are known.
  [[nodiscard]] UserSummary all_users() const;
  [[nodiscard]] bool has_only_users() const { return subject.present() && gpus.empty(); }

  [[nodiscard]] const energy::GpuEnergy& reading_of(int gpu) const;

  /// Returns whether the governor has changed the GPU's settings.
  [[nodiscard]] bool was_governed(int gpu) const {
    return governor && !governor->settings.empty() && contains(governor->gpus, gpu);
  }

  /// Returns whether enough was seen for an empty list of findings to mean something.
  [[nodiscard]] bool is_judged() const;

  /// Returns the mean over the job's GPUs.
  [[nodiscard]] Value mean_gpu_util() const;
  /// Returns the energy that was seen of the job's GPUs, if too little was seen to give a total.
  [[nodiscard]] Value partial_energy() const;

  /// Returns the energy and the GPU time that the job is charged for.
  [[nodiscard]] ChargedUse charged_use() const;

  /// Returns the spread over the runs, if there are several.
  [[nodiscard]] std::optional<Repeats> repeats() const;
};

using energy::per;

struct UsageReport {
  struct Row {
    std::vector<Value> names;  ///< There is one name for each column.
    UserSummary usage;
  };

  std::string by;  ///< Says what a row stands for, such as `job`.
  /// Names the columns that tell the rows apart, such as `job` and `user`.
  std::vector<std::string> columns;
  /// The columns after this many are details, such as a job's account.
  std::size_t main_columns = 1;
  std::vector<Row> rows;  ///< The rows with the most usage come first.
  /// This has the window, the notes and the same usage by user, but no GPUs.
  Summary summary;

  /// Returns the positions of the rows, with the most wasted time first.
  [[nodiscard]] std::vector<std::size_t> by_waste() const;
};

}  // namespace gwatt::app
