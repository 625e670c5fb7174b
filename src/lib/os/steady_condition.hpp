// A condition variable whose deadlines are on the monotonic clock.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "lib/os/clock.hpp"

#include "lib/model/generic.hpp"

namespace gwatt::os {

/// std::condition_variable uses the wall clock if it was built for a glibc before 2.30, as conda's
/// is. It would then wait an extra hour if that clock stepped back by one.
class SteadyCondition : NonCopyable {
 public:
  using UniqueLock = std::unique_lock<std::mutex>;

  SteadyCondition() {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition_, &attributes);
    pthread_condattr_destroy(&attributes);
  }
  ~SteadyCondition() { pthread_cond_destroy(&condition_); }

  void notify_one() { pthread_cond_signal(&condition_); }
  void notify_all() { pthread_cond_broadcast(&condition_); }

  /// The wait may end spuriously.
  void wait(UniqueLock& lock) { pthread_cond_wait(&condition_, lock.mutex()->native_handle()); }

  template <class Predicate>
  void wait(UniqueLock& lock, const Predicate& predicate) {
    while (!predicate()) wait(lock);
  }

  /// Returns false once the deadline has passed. It may return true spuriously.
  bool wait_until(UniqueLock& lock, Instant deadline) {
    const Duration since_boot = std::max(deadline.time_since_epoch(), Duration::zero());
    const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
    const timespec end{seconds.count(), (since_boot - seconds).count()};
    return pthread_cond_timedwait(&condition_, lock.mutex()->native_handle(), &end) != ETIMEDOUT;
  }

  template <class Predicate>
  bool wait_until(UniqueLock& lock, Instant deadline, const Predicate& predicate) {
    while (!predicate()) {
      if (!wait_until(lock, deadline)) return predicate();
    }
    return true;
  }

  template <class Predicate>
  bool wait_for(UniqueLock& lock, Duration timeout, const Predicate& predicate) {
    return wait_until(lock, Clock::now() + timeout, predicate);
  }

 private:
  pthread_cond_t condition_{};
};

}  // namespace gwatt::os
