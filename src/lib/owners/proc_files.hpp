// Single facts about a process, from /proc.
#pragma once

#include <string>

#include "lib/os/process_stat.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

Value read_uid(const SystemRoot& root, unsigned pid);

bool has_nvidia_device_open(const SystemRoot& root, unsigned pid);

/// In a container, an old NVIDIA driver gives the host's PIDs, which name other processes there.
bool nvml_pids_may_be_foreign(const SystemRoot& root);

/// For a process that this machine's /proc does not show: whether it is another user's.
bool is_hidden_process(unsigned pid);

// These can block for good: on a process stuck in the driver, or on a directory server.

Value read_command(const SystemRoot& root, unsigned pid, const std::string& short_name);

/// The id itself if it has no name.
std::string read_user_name(const SystemRoot& root, const std::string& uid);
/// On this machine.
std::string read_user_name(unsigned uid);

/// The number of the Slurm job that the process runs in, for when its cgroup gives only a SLUID.
Value read_slurm_job_number(const SystemRoot& root, unsigned pid);

}  // namespace gwatt
