#pragma once

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "lib/os/clock.hpp"

namespace gwatt::os {

/// A condition variable whose deadlines are on the monotonic clock. The standard one waits by the
/// wall clock if it was built for a glibc before 2.30, as conda's is: for an hour, should that
/// clock step back by one.
class SteadyCondition {
 public:
  using Lock = std::unique_lock<std::mutex>;

  SteadyCondition() {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition_, &attributes);
    pthread_condattr_destroy(&attributes);
  }
  SteadyCondition(const SteadyCondition&) = delete;
  SteadyCondition& operator=(const SteadyCondition&) = delete;
  ~SteadyCondition() { pthread_cond_destroy(&condition_); }

  void notify_one() { pthread_cond_signal(&condition_); }
  void notify_all() { pthread_cond_broadcast(&condition_); }

  /// May return for no reason.
  void wait(Lock& lock) { pthread_cond_wait(&condition_, lock.mutex()->native_handle()); }

  template <class Predicate>
  void wait(Lock& lock, const Predicate& holds) {
    while (!holds()) wait(lock);
  }

  /// False once the deadline has come. It may return true for no reason.
  bool wait_until(Lock& lock, Instant deadline) {
    const Duration since_boot = std::max(deadline.time_since_epoch(), Duration::zero());
    const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
    const timespec end{seconds.count(), (since_boot - seconds).count()};
    return pthread_cond_timedwait(&condition_, lock.mutex()->native_handle(), &end) != ETIMEDOUT;
  }

  template <class Predicate>
  bool wait_until(Lock& lock, Instant deadline, const Predicate& holds) {
    while (!holds()) {
      if (!wait_until(lock, deadline)) return holds();
    }
    return true;
  }

  template <class Predicate>
  bool wait_for(Lock& lock, Duration longest, const Predicate& holds) {
    return wait_until(lock, Clock::now() + longest, holds);
  }

 private:
  pthread_cond_t condition_{};
};

}  // namespace gwatt::os
