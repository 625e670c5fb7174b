// What `gwatt run` notes between two snapshots. Times are Unix seconds.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/value.hpp"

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
  std::vector<int> visible = {};  ///< The GPUs in its CUDA_VISIBLE_DEVICES, if that names any.
};

struct CommandExit {
  double time = 0;
  Value status;  ///< As a shell gives it. Absent for a process that is not gwatt's child.
  Value signal;  ///< Its name, if one ended the command.
};

struct CounterTotal {
  std::string name;
  double total = 0;
};

/// The command and its descendants at one moment.
struct Progress {
  double time = 0;
  Value cpu_time;  ///< It only grows.
  Value ram_used;
  Value busiest_cpu_util;      ///< Of one process, since the last Progress.
  std::vector<unsigned> pids;  ///< Those that a GPU lists.
  std::vector<CounterTotal> counters;
};

struct SectionEdge {
  double time = 0;
  std::string name;
  bool begins = false;
};

using RunEvent = std::variant<PowerSample, CommandStart, CommandExit, Progress, SectionEdge>;

}  // namespace gwatt
