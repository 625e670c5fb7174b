// The probe's messages to its caller.
#pragma once

#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// Safe from any thread. Ends the probe if the caller is gone.
void send(const PacketWriter& packet);

/// Makes a crash tell the caller which reader was running, and leave no core file.
void report_crashes();

/// Names the reader that this thread is running, for as long as it lives.
class RunningReader {
 public:
  RunningReader(std::size_t gpu, std::size_t reader);
  RunningReader(const RunningReader&) = delete;
  RunningReader& operator=(const RunningReader&) = delete;
  ~RunningReader();
};

}  // namespace gwatt::nvml
