#include "features/govern/step_meter.hpp"

#include <algorithm>
#include <utility>

namespace gwatt::app {

void StepMeter::note_wait(double time, double wait) {
  constexpr double seconds_of_entry = 5;
  constexpr std::size_t max_entries = 48;
  if (waits_.empty() || time > waits_.back().until) waits_.push_back({time + seconds_of_entry});
  if (waits_.size() > max_entries) waits_.pop_front();
  LongestWait& entry = waits_.back();
  entry = {entry.until, std::max(entry.longest, wait), entry.seconds + wait, entry.count + 1};
}

double StepMeter::stall() const {
  double longest = 0, second_longest = 0, seconds = 0, count = 0;
  for (const LongestWait& entry : waits_) {
    second_longest = std::max(second_longest, std::min(longest, entry.longest));
    longest = std::max(longest, entry.longest);
    seconds += entry.seconds;
    count += entry.count;
  }
  // Ordinary noise makes some steps a third longer, and the baselines show that by themselves.
  return count > 0 && second_longest > 1.35 * seconds / count ? second_longest - seconds / count
                                                              : 0;
}

std::vector<MeasuredWork> StepMeter::add(const JobReading& reading, double seconds) {
  if (!reading.joules || reading.is_between_steps) {
    pace_ = {};
    last_.reset();
    is_stepping_ = false;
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
      note_wait(edge.time, wait);
      steps.push_back(
          {before->time, edge.time, wait, edge.joules - before->joules, wait, work.amount, 1});
    }
  }
  if (pace_.is_overdue(still_for(reading.time))) is_stepping_ = false;
  return steps;
}

}  // namespace gwatt::app
