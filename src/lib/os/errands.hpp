#pragma once

#include <functional>
#include <memory>

#include "lib/os/clock.hpp"

namespace gwatt::os {

/// Runs calls that may never return on a few threads that nobody joins. One thread does the work;
/// another takes over when it sticks. Threads end when there is nothing left to do.
class Errands {
 public:
  Errands();

  /// The errand may outlive this object, so it must own all that it touches.
  void post(std::function<void()> errand);

  /// Returns when every errand has finished or is stuck, or at the deadline.
  void wait(Instant deadline);

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace gwatt::os
