// Reads a kernel log that was saved from dmesg, the journal or syslog.
#pragma once

#include <vector>

#include "lib/health/kernel_message.hpp"

namespace gwatt::app {

/// Returns the messages about GPUs. A time since boot is dated as if the log's last line were as
/// new as the file, so a message never seems older than it is. Throws Error.
std::vector<health::KernelMessage> read_saved_kernel_log(const std::string& path);

}  // namespace gwatt::app
