// Measures a job's work from one growth of its counter to the next, and notices its pauses.
#pragma once

#include "features/govern/job_reading.hpp"
#include "features/govern/measured_work.hpp"
#include "pipeline/progress/step_pace.hpp"

namespace gwatt::app {

class StepMeter {
 public:
  /// Returns the steps that the reading completes. `seconds` have passed since the last reading.
  std::vector<MeasuredWork> add(const JobReading& reading, double seconds);

  /// Returns false during start-up, and from a pause until a whole step after it.
  [[nodiscard]] bool is_stepping() const { return is_stepping_; }

  /// Returns the seconds since the counter last grew.
  [[nodiscard]] double still_for(double now) const { return last_ ? now - last_->time : 0; }

  /// Returns by how many seconds the longest steps that recur exceed the mean step.
  [[nodiscard]] double stall() const;

 private:
  struct StepEdge {
    double time = 0, joules = 0;
  };

  struct LongestWait {
    double until = 0, longest = 0, seconds = 0, count = 0;
  };

  void note_wait(double time, double wait);

  std::deque<LongestWait> waits_;  ///< Each covers a few seconds, and all the last minutes.
  StepPace pace_;
  std::optional<StepEdge> last_;
  double joules_ = 0;
  bool is_stepping_ = false;
};

}  // namespace gwatt::app
