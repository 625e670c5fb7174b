// Single facts about a process, from /proc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sources/system_root.hpp"

namespace gwatt {

struct ProcessStat {
  std::string short_name;
  unsigned parent = 0;
  std::uint64_t cpu_ticks = 0;
  std::uint64_t start_ticks = 0;  ///< Since boot. It tells a process from a later one with its PID.
  Value resident_pages;
};

std::optional<ProcessStat> parse_stat(std::string_view line);

inline std::string proc_directory(unsigned pid) { return "/proc/" + std::to_string(pid); }

Value read_uid(const SystemRoot& root, unsigned pid);

bool has_nvidia_device_open(const SystemRoot& root, unsigned pid);

// These three can block for good: on a process stuck in the driver, or on a directory server.

Value read_command(const SystemRoot& root, unsigned pid, const std::string& short_name);

/// The id itself if it has no name.
std::string read_user_name(const SystemRoot& root, const std::string& uid);

/// The number of the Slurm job that the process runs in, for when its cgroup gives only a SLUID.
Value read_slurm_job_number(const SystemRoot& root, unsigned pid);

}  // namespace gwatt
