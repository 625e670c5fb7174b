// Tells a pause in a counter's growth from its usual wait for the next step.
#pragma once

#include <algorithm>
#include <deque>

namespace gwatt::analysis {

/// For one stretch of steps. The summary and the live screen both leave pauses out by this rule.
class StepPace {
 public:
  /// Takes the seconds from one change of the counter to the next.
  void add(double seconds) {
    constexpr std::size_t remembered = 64;
    recent_.push_back(seconds);
    if (recent_.size() > remembered) recent_.pop_front();
    span_ += seconds;
    ++steps_;
  }

  /// Whether the counter has stood still for much longer than any of its recent steps took.
  [[nodiscard]] bool is_overdue(double still_seconds) const {
    constexpr double shortest_pause = 1;
    return !recent_.empty() && still_seconds > shortest_pause &&
           still_seconds > 3 * std::ranges::max(recent_);
  }

  /// Workers finish a step one shortly after another, so the first waits say nothing of the pace.
  [[nodiscard]] bool is_pause(double still_seconds, double workers) const {
    return span_ >= 0.5 && steps_ >= std::max(2 * workers, 3.0) && is_overdue(still_seconds);
  }

 private:
  std::deque<double> recent_;
  double span_ = 0;
  double steps_ = 0;
};

}  // namespace gwatt::analysis
