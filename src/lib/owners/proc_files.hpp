// Reads single facts about a process, such as its user or command, from /proc.
#pragma once

#include <string>

#include "lib/os/process_stat.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

Value read_uid(const SystemRoot& root, unsigned pid);

bool has_nvidia_device_open(const SystemRoot& root, unsigned pid);

/// Returns true in a container, where an old NVIDIA driver gives the host's PIDs, which name other
/// processes there.
bool nvml_pids_may_be_foreign(const SystemRoot& root);

/// Returns whether a process that this machine's /proc does not show exists and belongs to another
/// user.
bool is_hidden_process(unsigned pid);

// The functions below can block for ever, on a process that is stuck in the driver or on a
// directory server.

Value read_command(const SystemRoot& root, unsigned pid, const std::string& short_name);

/// Returns the id itself if the user has no name.
std::string read_user_name(const SystemRoot& root, const std::string& uid);
/// Looks the user up on this machine.
std::string read_user_name(unsigned uid);

/// Returns the value of a variable with which the process was started. Only its user and root may
/// read that.
Value read_variable(const SystemRoot& root, unsigned pid, std::string_view name);

}  // namespace gwatt
