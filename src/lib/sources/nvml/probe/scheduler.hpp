// Hands requests to the probe's GPU threads, and limits how many slow calls they make at once.
#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// A driver may serve only one call at a time. So a slow call starts only when no thread has quick
/// calls to make, and only a few run at once. Quick calls then never wait behind a long queue. A
/// thread that takes too long is ignored, so that a hung GPU does not hold up the others.
class CallScheduler {
 public:
  void submit(const ProbeRequest& request);

  /// Blocks until there is a request for this GPU that it has not yet taken.
  ProbeRequest next_request(std::size_t gpu);

  /// Blocks until this GPU may make one slow call (true), or has a newer request (false).
  bool await_slow_turn(std::size_t gpu);

  /// Reassigns the turns that hung threads held. Returns whether it should be called again soon.
  bool reclaim_turns();

 private:
  enum class WorkerActivity : std::uint8_t { idle, quick_calls, waiting, slow_call };

  struct GpuQueue {
    WorkerActivity activity = WorkerActivity::idle;
    os::Instant since;
    bool has_request = false;
    /// This is kept when a new request interrupts the wait, so that no GPU starves.
    std::optional<os::Instant> waiting_since;
    std::condition_variable changed;
  };

  void grant_turns();

  std::mutex mutex_;
  ProbeRequest request_;
  std::array<GpuQueue, max_gpus> queues_;
  std::size_t queues_in_use_ = 0;
};

}  // namespace gwatt::nvml
