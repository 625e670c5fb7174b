#include "pipeline/progress/step_pace.hpp"

#include <algorithm>

namespace gwatt::app {
namespace {

constexpr double shortest_pause = 1, longest_odd_step = 10;
constexpr double steps_in_a_pause = 3;

}  // namespace

bool StepPace::is_overdue(double still_seconds) const {
  double longest = doubted_ ? doubted_->seconds : 0;
  for (const double seconds : recent_) longest = std::max(longest, seconds);
  return longest > 0 && still_seconds > std::max(shortest_pause, steps_in_a_pause * longest);
}

// Workers finish a step one shortly after another, so the first waits say nothing of the pace.
bool StepPace::is_known(double workers) const {
  return all_.seconds >= 0.5 && steps_ >= std::max(2 * workers, 3.0);
}

// As a large request among small ones: the GPU went on working.
bool StepPace::is_long_step(const Wait& wait) const {
  return wait.seconds <= longest_odd_step && all_.joules > 0 &&
         wait.joules / wait.seconds >= 0.8 * all_.joules / all_.seconds;
}

void StepPace::note_step(const Wait& wait) {
  constexpr std::size_t remembered = 64;
  recent_.push_back(wait.seconds);
  if (recent_.size() > remembered) recent_.pop_front();
  all_ = {all_.seconds + wait.seconds, all_.joules + wait.joules};
  ++steps_;
}

StepPace::Verdict StepPace::add(const Wait& wait, double workers) {
  const bool is_first = steps_ == 0 && !doubted_;
  if (is_first ? wait.seconds > shortest_pause : is_overdue(wait.seconds)) {
    const bool knows_pace = is_known(workers);
    if (!knows_pace || !is_long_step(wait)) {
      *this = {};
      if (knows_pace) return Verdict::pause;
      doubted_ = wait;
      return Verdict::doubtful;
    }
  }
  note_step(wait);
  if (!doubted_) return Verdict::step;
  const Wait doubted = *doubted_;
  const bool is_usual = doubted.seconds <= steps_in_a_pause * wait.seconds;
  if (!is_usual && !is_known(workers)) return Verdict::step;
  doubted_.reset();
  if (!is_usual) return Verdict::doubted_was_pause;
  note_step(doubted);
  return Verdict::step;
}

}  // namespace gwatt::app
