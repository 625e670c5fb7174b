// Adds to a live snapshot who its GPUs are allocated to. Another thread asks the schedulers.
#pragma once

#include <memory>

#include "lib/model/snapshot.hpp"
#include "lib/os/clock.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::app {

class AllocationReader {
 public:
  explicit AllocationReader(const SystemRoot& root);

  /// Gives the GPUs the latest answer, and asks again in the background. With `waits`, it gives the
  /// new answer up to two seconds.
  void describe(std::vector<Gpu>& gpus, bool waits);

 private:
  struct SharedState;
  std::shared_ptr<SharedState> state_;
  os::Instant next_reading_;
};

}  // namespace gwatt::app
