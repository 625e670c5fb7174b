#include "features/govern/step_meter.hpp"

#include <utility>

namespace gwatt::app {

std::vector<MeasuredWork> StepMeter::add(const JobReading& reading, double seconds) {
  if (!reading.joules || reading.is_between_steps) {
    *this = {};
    return {};
  }
  joules_ += *reading.joules;
  const double watts = *reading.joules / seconds;
  std::vector<MeasuredWork> steps;
  for (const WorkDone& work : reading.work) {
    if (last_ && work.time <= last_->time) {
      if (!steps.empty()) steps.back().work += work.amount;
      continue;
    }
    const StepEdge edge{work.time, joules_ - watts * (reading.time - work.time)};
    const std::optional<StepEdge> before = std::exchange(last_, edge);
    if (!before) continue;
    const double wait = edge.time - before->time;
    const StepPace::WaitKind kind = pace_.add({wait, 0}, 1);
    is_stepping_ = kind != StepPace::WaitKind::pause && kind != StepPace::WaitKind::uncertain;
    if (is_stepping_) {
      steps.push_back(
          {before->time, edge.time, wait, edge.joules - before->joules, wait, work.amount, 1});
    }
  }
  if (pace_.is_overdue(still_for(reading.time))) is_stepping_ = false;
  return steps;
}

}  // namespace gwatt::app
