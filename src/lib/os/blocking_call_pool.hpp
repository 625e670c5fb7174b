// A thread pool for calls that may block for ever, such as reading a stuck process's /proc files.
#pragma once

#include <functional>
#include <memory>

#include "lib/os/clock.hpp"

namespace gwatt::os {

/// Runs calls on a few detached threads. One thread does the work, and another takes over if it
/// gets stuck. The threads end when the queue is empty.
class BlockingCallPool {
 public:
  BlockingCallPool();

  /// Queues a call. REQUIRES: `call` owns all that it uses, since it may outlive the pool.
  void post(std::function<void()> call);

  /// Runs the queued calls, and returns when each has finished or is stuck, or at the deadline.
  void wait(Instant deadline);

 private:
  struct CallQueue;
  std::shared_ptr<CallQueue> queue_;
};

}  // namespace gwatt::os
