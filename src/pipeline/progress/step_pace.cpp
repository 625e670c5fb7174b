#include "pipeline/progress/step_pace.hpp"

#include <algorithm>

namespace gwatt::app {
namespace {

constexpr double min_pause_seconds = 1, max_step_seconds = 10;
constexpr double steps_in_a_pause = 3;

}  // namespace

bool StepPace::is_overdue(double still_seconds) const {
  double longest = uncertain_ ? uncertain_->seconds : 0;
  for (const double seconds : recent_) longest = std::max(longest, seconds);
  return longest > 0 && still_seconds > std::max(min_pause_seconds, steps_in_a_pause * longest);
}

// Workers finish a step one shortly after another, so the first waits say nothing of the pace.
bool StepPace::is_known(double workers) const {
  return all_.seconds >= 0.5 && steps_ >= std::max(2 * workers, 3.0);
}

// A long wait is a step if the GPU went on working, as for a large request among small ones.
bool StepPace::is_long_step(const Wait& wait) const {
  return wait.seconds <= max_step_seconds && all_.joules > 0 &&
         wait.joules / wait.seconds >= 0.8 * all_.joules / all_.seconds;
}

void StepPace::note_step(const Wait& wait) {
  constexpr std::size_t remembered = 64;
  recent_.push_back(wait.seconds);
  if (recent_.size() > remembered) recent_.pop_front();
  all_ = {all_.seconds + wait.seconds, all_.joules + wait.joules};
  ++steps_;
}

StepPace::WaitKind StepPace::add(const Wait& wait, double workers) {
  const bool is_first = steps_ == 0 && !uncertain_;
  if (is_first ? wait.seconds > min_pause_seconds : is_overdue(wait.seconds)) {
    const bool knows_pace = is_known(workers);
    if (!knows_pace || !is_long_step(wait)) {
      *this = {};
      if (knows_pace) return WaitKind::pause;
      uncertain_ = wait;
      return WaitKind::uncertain;
    }
  }
  note_step(wait);
  if (!uncertain_) return WaitKind::step;
  const Wait uncertain = *uncertain_;
  const bool is_usual = uncertain.seconds <= steps_in_a_pause * wait.seconds;
  if (!is_usual && !is_known(workers)) return WaitKind::step;
  uncertain_.reset();
  if (!is_usual) return WaitKind::uncertain_was_pause;
  note_step(uncertain);
  return WaitKind::step;
}

}  // namespace gwatt::app
