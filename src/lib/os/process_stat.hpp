#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/model/value.hpp"

namespace gwatt {

/// The columns of /proc/PID/stat that gwatt uses. A garbled one is an `error`.
struct ProcessStat {
  unsigned pid = 0;
  std::string short_name;
  bool ended = false;  ///< It only waits to be reaped.
  bool is_stopped = false;
  unsigned threads = 1;  ///< Some may outlast the first, whose end `ended` tells.
  unsigned parent = 0;
  bool forked = false;            ///< It has not called exec since its fork.
  std::uint64_t stack_start = 0;  ///< Equal in a fork and its parent. 0 for another user's.
  Value cpu_ticks;
  Value reaped_cpu_ticks;  ///< Of the children that it has waited for.
  Value start_ticks;       ///< Since boot. It tells a process from a later one with its PID.
  Value resident_pages;
};

std::optional<ProcessStat> parse_stat(std::string_view line);

/// From this machine's /proc.
std::optional<ProcessStat> read_stat(unsigned pid);

inline std::string proc_directory(unsigned pid) { return "/proc/" + std::to_string(pid); }

}  // namespace gwatt
