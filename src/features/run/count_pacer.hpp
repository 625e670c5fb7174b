// Decides how often a run's counters are read.
#pragma once

#include <algorithm>
#include <optional>

#include "lib/os/clock.hpp"

namespace gwatt::app {

/// Reading often tells when a counter begins and ceases to move, but each reading wakes gwatt up.
/// So the interval grows with the time for which a counter has been moving, and stays a fiftieth of
/// it.
class CountPacer {
 public:
  static constexpr os::Duration shortest = 50ms, longest_while_still = 100ms, longest = 200ms;

  void note_start(os::Instant now) {
    steady_since_ = now;
    moved_at_.reset();
  }

  void note_growth(os::Instant now) {
    if (is_still(now)) steady_since_ = now;
    usual_wait_ = now - moved_at_.value_or(now);
    moved_at_ = now;
  }

  /// A program's own sections may be short, and need every reading.
  void note_section() { has_sections_ = true; }

  [[nodiscard]] os::Duration interval(os::Instant now) const {
    if (has_sections_) return shortest;
    return std::clamp((now - steady_since_) / 50, shortest,
                      is_still(now) ? longest_while_still : longest);
  }

 private:
  [[nodiscard]] bool is_still(os::Instant now) const {
    return !moved_at_ || now - *moved_at_ > std::max<os::Duration>(1s, 3 * usual_wait_);
  }

  os::Instant steady_since_;
  std::optional<os::Instant> moved_at_;
  os::Duration usual_wait_{};
  bool has_sections_ = false;
};

}  // namespace gwatt::app
