// What `gwatt run` notes between two snapshots. Times are Unix seconds.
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
  Value energy;  ///< The counter.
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
  std::vector<RailSample> rails = {};  ///< Those without a counter, such as a Jetson's.
};

struct CommandStart {
  double time = 0;
  std::string command;
  std::optional<std::vector<int>> visible = {};  ///< Absent unless CUDA_VISIBLE_DEVICES is set.
  bool was_running = false;                      ///< gwatt did not start it.
  bool gpus_are_named = false;                   ///< With --gpu.
};

struct CommandExit {
  double time = 0;
  Value status;  ///< As a shell gives it. Absent for a process that is not gwatt's child.
  Value signal;  ///< Its name, if one ended the command.
};

struct CounterTotal {
  std::string name;
  double total = 0;
  double workers = 0;  ///< The processes that add to it side by side; 0 if that is not known.
};

struct CounterGrowth {
  std::string name;
  std::string labels;  ///< Such as `phase="main"`. Empty for the sum over all labels.
  double amount = 0;
};

/// What the counters gained between two readings, which come many times a second.
struct Counts {
  double time = 0;
  double since = 0;
  std::vector<CounterGrowth> counters;
};

/// Those of a job's processes that the GPUs list. Each list is sorted.
struct JobPids {
  std::vector<unsigned> own;
  /// They may be the job's or others', as when the driver gives a container the host's PIDs.
  std::vector<unsigned> unidentified = {};
  bool delegates = false;  ///< The job has a daemon start processes, as `docker run` does.

  [[nodiscard]] bool is_own(unsigned pid) const { return std::ranges::binary_search(own, pid); }
  [[nodiscard]] bool may_have(unsigned pid) const {
    return is_own(pid) || std::ranges::binary_search(unidentified, pid);
  }
};

/// The command and its descendants at one moment.
struct Progress {
  double time = 0;
  Value cpu_time;  ///< It only grows.
  Value ram_used;
  Value busiest_cpu_util;  ///< Of one process, since the last Progress.
  JobPids job;
  std::vector<CounterTotal> counters;
  bool counts_are_lost = false;    ///< Some, so that the totals are too low.
  bool lists_unidentified = true;  ///< False if it is from a recording without that key.
};

struct SectionEdge {
  double time = 0;
  std::string name;
  bool begins = false;
};

using RunEvent =
    std::variant<PowerSample, CommandStart, CommandExit, Progress, SectionEdge, Counts>;

}  // namespace gwatt
