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

 private:
  struct StepEdge {
    double time = 0, joules = 0;
  };

  StepPace pace_;
  std::optional<StepEdge> last_;
  double joules_ = 0;
  bool is_stepping_ = false;
};

}  // namespace gwatt::app
