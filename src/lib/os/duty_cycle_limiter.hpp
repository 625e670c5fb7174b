// Limits how often expensive work is repeated.
#pragma once

#include "lib/os/clock.hpp"

namespace gwatt::os {

/// Limits work of unknown cost to a share of the time, by delaying each run in proportion to how
/// long the last one took.
class DutyCycleLimiter {
 public:
  /// The work gets `1 / inverse_duty_cycle` of the time.
  explicit DutyCycleLimiter(int inverse_duty_cycle) : inverse_duty_cycle_(inverse_duty_cycle) {}

  [[nodiscard]] bool is_due() const { return Clock::now() >= next_; }

  [[nodiscard]] Instant next() const { return next_; }

  /// Runs work that never blocks, and counts only the thread's CPU time.
  template <class Work>
  void run_cpu_bound(const Work& work) {
    const Instant begun = Clock::now();
    const Duration used = thread_cpu_time();
    work();
    next_ = begun + (thread_cpu_time() - used) * inverse_duty_cycle_;
  }

  template <class Work>
  void run(const Work& work) {
    const Instant begun = Clock::now();
    work();
    next_ = begun + (Clock::now() - begun) * inverse_duty_cycle_;
  }

 private:
  int inverse_duty_cycle_;
  Instant next_;
};

}  // namespace gwatt::os
