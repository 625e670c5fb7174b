// What measuring a job takes from a snapshot: power readings, and which processes are the job's.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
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

}  // namespace gwatt
