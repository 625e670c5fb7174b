// The time and the energy that some of a job's work took.
#pragma once

#include <cmath>

namespace gwatt::app {

struct MeasuredWork {
  double begin = 0, end = 0;
  double seconds = 0, joules = 0;  ///< Pauses between `begin` and `end` are left out.
  /// The ratio of these two is the time of a unit of work. A server's requests share their seconds,
  /// so its `work_time` is the seconds times the requests.
  double work_time = 0, work = 0;
  double samples = 0;

  void add(const MeasuredWork& next) {
    if (samples == 0) begin = next.begin;
    end = next.end;
    seconds += next.seconds;
    joules += next.joules;
    work_time += next.work_time;
    work += next.work;
    samples += next.samples;
  }

  [[nodiscard]] bool is_known() const { return work > 0 && work_time > 0 && joules > 0; }
  [[nodiscard]] double middle() const { return (begin + end) / 2; }

  /// These return the logarithms of a unit's time and energy. REQUIRES: `is_known`.
  [[nodiscard]] double log_time() const { return std::log(work_time / work); }
  [[nodiscard]] double log_energy() const { return log_time() + std::log(joules / seconds); }
};

}  // namespace gwatt::app
