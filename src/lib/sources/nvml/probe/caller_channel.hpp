// Sends the probe's messages to its caller, including the report of a crash.
#pragma once

#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// Any thread may call this. It ends the probe if the caller is gone.
void send(const PacketWriter& packet);

/// Installs handlers that tell the caller which reader crashed, and exit without a core file.
void report_crashes();

/// While this object exists, a crash of the thread is attributed to the given GPU and reader.
class ScopedCrashContext : NonCopyable {
 public:
  ScopedCrashContext(std::size_t gpu, std::size_t reader);
  ~ScopedCrashContext();
};

}  // namespace gwatt::nvml
