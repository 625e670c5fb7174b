// The events that `gwatt run` records between two snapshots. All times are Unix seconds.
#pragma once

#include "lib/model/power_sample.hpp"
#include "pipeline/governor_report.hpp"

namespace gwatt::app {

struct CommandStart {
  double time = 0;
  std::string command;
  /// The visible GPUs are absent unless CUDA_VISIBLE_DEVICES is set.
  std::optional<std::vector<int>> visible = {};
  bool was_running = false;     ///< True if gwatt attached to the command rather than started it.
  bool gpus_are_named = false;  ///< True if the user named the GPUs with --gpu.
  unsigned sharers = 1;  ///< This many tasks of one Slurm step, each measured, can use its GPUs.
};

struct CommandExit {
  double time = 0;
  /// The exit status is as a shell gives it. It is absent for a process that is not gwatt's child.
  Value status;
  Value signal;  ///< Names the signal that ended the command, if one did.
};

struct CounterTotal {
  std::string name;
  double total = 0;
  /// Counts the processes that add to the counter concurrently, or is 0 if that is unknown.
  double workers = 0;
  std::string source = {};  ///< See CounterId.
  /// Says whether requests are under way. Only a server's counter has this.
  std::optional<bool> is_busy = {};
};

struct CounterGrowth {
  std::string name;
  /// The labels look like `phase="main"`, and are empty for the sum over all labels.
  std::string labels;
  double amount = 0;
  std::string source = {};
  /// These say whether a server had requests under way at the earlier reading, and at the later.
  /// Where they differ, the amount may be 0.
  bool was_busy = false, is_busy = false;
  bool is_brief = false;  ///< The server's requests began and ended between the two readings.
};

/// A gauge's value, or the count or the mean of some observations.
struct GaugeReading {
  std::string name;
  Value value;
  unsigned pid = 0;  ///< This is the worker that set the gauge, or 0 for the whole job.
  /// A server's latency, in seconds, is the mean of its newest observations. This sums all so far.
  struct Observations {
    double sum = 0, count = 0;
  };
  std::optional<Observations> observations = {};
};

/// The increase of the counters between two readings. Readings come many times a second.
struct CounterDeltas {
  double time = 0;
  double since = 0;
  std::vector<CounterGrowth> counters;
};

/// The resource use and the counters of the command and its descendants at one moment.
struct Progress {
  double time = 0;
  Value cpu_time;  ///< The CPU time never decreases.
  Value ram_used;
  /// This is the busiest single process's utilisation since the last Progress.
  Value busiest_cpu_util;
  JobPids job;
  std::vector<CounterTotal> counters;
  bool counts_are_lost = false;  ///< True if some counts were lost, so that the totals are too low.
  /// False if this comes from a recording without the `unidentified` key.
  bool lists_unidentified = true;
  std::vector<GaugeReading> gauges = {};  ///< Each has a number, and a name of its own.
};

struct SectionEdge {
  double time = 0;
  std::string name;
  bool begins = false;
};

using RunEvent = std::variant<PowerSample, CommandStart, CommandExit, Progress, SectionEdge,
                              CounterDeltas, GovernorReport>;

}  // namespace gwatt::app
