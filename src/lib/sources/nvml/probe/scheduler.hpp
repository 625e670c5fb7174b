#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// Hands requests to the GPUs' threads, and rations their slow calls.
///
/// A driver may serve one call at a time. So a slow call starts only when no thread has quick calls
/// to make, and only a few run at once: quick calls then never wait behind a long queue. A thread
/// that takes too long stops counting, so that a hung GPU does not hold up the others.
class Scheduler {
 public:
  void submit(const Request& request);

  /// Blocks until there is a request for this GPU that it has not yet taken.
  Request next_request(std::size_t gpu);

  /// Blocks until this GPU may make one slow call (true), or has a newer request (false).
  bool await_slow_turn(std::size_t gpu);

  /// Gives out the turns that hung threads held. Returns whether it should be called again soon.
  bool reclaim_turns();

 private:
  enum class Doing : std::uint8_t { nothing, quick_calls, waiting, slow_call };

  struct Lane {
    Doing doing = Doing::nothing;
    os::Instant since;
    bool has_request = false;
    /// Kept while a new request interrupts the wait, so that no GPU starves.
    std::optional<os::Instant> in_line_since;
    std::condition_variable changed;
  };

  void grant_turns();

  std::mutex mutex_;
  Request request_;
  std::array<Lane, most_gpus> lanes_;
  std::size_t lanes_in_use_ = 0;
};

}  // namespace gwatt::nvml
