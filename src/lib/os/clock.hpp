// The monotonic clock, Unix time, and conversions between durations and seconds.
#pragma once

#include <chrono>
#include <ctime>

namespace gwatt {
using namespace std::chrono_literals;
}

namespace gwatt::os {

/// This is CLOCK_MONOTONIC, which all processes of a machine share.
using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;

inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

inline Duration read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

inline Duration thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

/// Unlike Clock, this goes on while the machine sleeps.
inline Duration time_since_boot() { return read_clock(CLOCK_BOOTTIME); }

/// Returns Unix seconds, to the millisecond.
inline double unix_time() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<double>(std::chrono::floor<std::chrono::milliseconds>(since_epoch).count()) /
         1000;
}

/// Returns the next multiple of `interval` after `previous` that is at most half an interval before
/// `now`. Ticks that were missed during a pause are dropped, rather than sent in a burst.
inline Instant next_tick(Instant previous, Duration interval, Instant now) {
  const Instant due = previous + interval;
  if (now <= due + interval / 2) return due;
  return due + ((now - due + interval / 2) / interval) * interval;
}

}  // namespace gwatt::os
