// Reads a kernel log that was saved from dmesg, the journal or syslog.
#pragma once

#include <vector>

#include "lib/health/kernel_message.hpp"

namespace gwatt::app {

/// Returns the messages about GPUs. A time since boot is dated as if the log's last line were as
/// new as the file, so a message never seems older than it is. A pipe is taken to be from
/// the running kernel if the log `is_of_this_machine`. Throws Error.
std::vector<health::KernelMessage> read_saved_kernel_log(const std::string& path,
                                                         bool is_of_this_machine);

}  // namespace gwatt::app
