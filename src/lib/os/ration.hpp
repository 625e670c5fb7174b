#pragma once

#include "lib/os/clock.hpp"

namespace gwatt::os {

/// Keeps work whose cost is not known beforehand to a share of the time.
class Ration {
 public:
  /// The work gets one part in this many.
  explicit Ration(int parts) : parts_(parts) {}

  [[nodiscard]] bool is_due() const { return Clock::now() >= next_; }

  [[nodiscard]] Instant next() const { return next_; }

  /// For work that never blocks: time in which the thread was not running does not count.
  template <class Work>
  void spend_cpu(const Work& work) {
    const Instant begun = Clock::now();
    const Duration used = thread_cpu_time();
    work();
    next_ = begun + (thread_cpu_time() - used) * parts_;
  }

  template <class Work>
  void spend(const Work& work) {
    const Instant begun = Clock::now();
    work();
    next_ = begun + (Clock::now() - begun) * parts_;
  }

 private:
  int parts_;
  Instant next_;
};

}  // namespace gwatt::os
