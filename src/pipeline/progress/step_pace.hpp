// Tells a pause in a counter's growth from its usual wait for the next step.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace gwatt::app {

/// A server's counter that stands still for longer, with no request under way, has paused.
inline constexpr double max_server_wait_seconds = 10;

/// The summary and the live screen both leave pauses out by this rule.
class StepPace {
 public:
  /// A wait lasts from one change of the counter to the next.
  struct Wait {
    double seconds = 0;
    double joules = 0;  ///< This is the job's energy on its GPUs, or 0 if that is not known.
  };

  enum class WaitKind : std::uint8_t {
    step,
    pause,  ///< A new run of steps begins where the pause ends.
    /// The wait is long, and the pace is not yet known, as after a warm-up step. It counts as a
    /// step unless later waits show otherwise.
    uncertain,
    uncertain_was_pause  ///< This is a step, and the last uncertain wait was a pause.
  };

  WaitKind add(const Wait& wait, double workers);

  /// Returns whether the counter has stood still for much longer than any of its recent steps took.
  [[nodiscard]] bool is_overdue(double still_seconds) const;

 private:
  [[nodiscard]] bool is_known(double workers) const;
  [[nodiscard]] bool is_long_step(const Wait& wait) const;
  void note_step(const Wait& wait);

  std::deque<double> recent_;
  Wait all_;
  double steps_ = 0;
  std::optional<Wait> uncertain_;
};

}  // namespace gwatt::app
