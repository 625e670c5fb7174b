// Reads and parses /proc/PID/stat.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/model/value.hpp"

namespace gwatt {

/// The columns of /proc/PID/stat that gwatt uses. A garbled column is an `error`.
struct ProcessStat {
  unsigned pid = 0;
  std::string short_name;
  bool ended = false;  ///< True for a zombie, which only waits to be reaped.
  bool is_stopped = false;
  /// `ended` describes only the main thread, which other threads may outlive.
  unsigned threads = 1;
  unsigned parent = 0;
  bool forked = false;  ///< True if the process has not called exec since its fork.
  /// This is equal in a fork and its parent, and 0 for another user's process.
  std::uint64_t stack_start = 0;
  Value cpu_ticks;
  Value reaped_cpu_ticks;  ///< This counts the children that the process has waited for.
  /// The ticks since boot distinguish a process from a later one with the same PID.
  Value start_ticks;
  Value resident_pages;
};

std::optional<ProcessStat> parse_stat(std::string_view line);

/// Reads this machine's /proc, even under --sysroot.
std::optional<ProcessStat> read_stat(unsigned pid);

/// Returns the user that owns the process on this machine, or -1 if there is no such process.
unsigned owner_of_process(unsigned pid);

inline std::string proc_directory(unsigned pid) { return "/proc/" + std::to_string(pid); }

}  // namespace gwatt
