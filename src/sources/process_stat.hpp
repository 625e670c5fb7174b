#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/value.hpp"

namespace gwatt {

/// The columns of /proc/PID/stat that gwatt uses. A garbled one is an `error`.
struct ProcessStat {
  std::string short_name;
  unsigned parent = 0;
  Value cpu_ticks;
  Value start_ticks;  ///< Since boot. It tells a process from a later one with its PID.
  Value resident_pages;
};

std::optional<ProcessStat> parse_stat(std::string_view line);

inline std::string proc_directory(unsigned pid) { return "/proc/" + std::to_string(pid); }

}  // namespace gwatt
