// Runs a command on another host under a reservation, and ends it there if gwatt ends here.
#pragma once

#include "pipeline/hosts/remote_shell.hpp"

namespace gwatt::app {

/// Runs `reserving` followed by `command`, in the same folder as here if the host has it. Returns
/// the exit status, or nothing if `reserving` refused with status 3 and the command never started.
/// Throws Error.
std::optional<int> launch_on_host(const std::string& destination,
                                  const std::vector<std::string>& reserving,
                                  const std::vector<std::string>& command);

/// On a host without gwatt, a GPU is reserved by a lock on a folder in /tmp. This returns the words
/// that take those locks and set CUDA_VISIBLE_DEVICES to `devices`.
std::vector<std::string> reserve_without_gwatt(const std::string& devices);

/// Returns the devices whose folders are locked. Throws Error.
std::vector<std::string> reserved_without_gwatt(RemoteShell& shell);

}  // namespace gwatt::app
