// The events that `gwatt run` records between two snapshots. All times are Unix seconds.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt {

/// The parts of a host that may have a power sensor. The board includes the others.
inline constexpr std::array<std::string_view, 3> host_parts{"cpu", "dram", "board"};
inline constexpr std::size_t cpu_part = 0, board_part = 2;

struct PowerReading {
  Value power;
  Value energy;  ///< This is the value of the energy counter.
};

struct GpuSample : PowerReading {
  int gpu = 0;
  Value gpu_util;
  Value throttle;
};

struct RailSample {
  std::string name;
  Value power;
};

/// The few readings that are cheap enough to take many times a second.
struct PowerSample {
  double time = 0;
  std::vector<GpuSample> gpus;
  std::array<PowerReading, host_parts.size()> host;
  /// Only rails without an energy counter are listed, such as a Jetson's.
  std::vector<RailSample> rails = {};
};

struct CommandStart {
  double time = 0;
  std::string command;
  /// The visible GPUs are absent unless CUDA_VISIBLE_DEVICES is set.
  std::optional<std::vector<int>> visible = {};
  bool was_running = false;     ///< True if gwatt attached to the command rather than started it.
  bool gpus_are_named = false;  ///< True if the user named the GPUs with --gpu.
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
};

struct CounterGrowth {
  std::string name;
  /// The labels look like `phase="main"`, and are empty for the sum over all labels.
  std::string labels;
  double amount = 0;
};

/// The increase of the counters between two readings. Readings come many times a second.
struct Counts {
  double time = 0;
  double since = 0;
  std::vector<CounterGrowth> counters;
};

/// The PIDs of a job's processes that the GPUs list. Each list is sorted.
struct JobPids {
  std::vector<unsigned> own;
  /// These PIDs may or may not be the job's, as when the driver gives a container the host's PIDs.
  std::vector<unsigned> unidentified = {};
  /// True if a daemon starts processes for the job, as under `docker run`.
  bool uses_daemon = false;

  [[nodiscard]] bool is_own(unsigned pid) const { return std::ranges::binary_search(own, pid); }
  [[nodiscard]] bool may_have(unsigned pid) const {
    return is_own(pid) || std::ranges::binary_search(unidentified, pid);
  }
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
};

struct SectionEdge {
  double time = 0;
  std::string name;
  bool begins = false;
};

using RunEvent =
    std::variant<PowerSample, CommandStart, CommandExit, Progress, SectionEdge, Counts>;

}  // namespace gwatt
