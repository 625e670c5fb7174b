// Tells a pause in a counter's growth from its usual wait for the next step.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace gwatt::app {

/// The summary and the live screen both leave pauses out by this rule.
class StepPace {
 public:
  /// From one change of the counter to the next.
  struct Wait {
    double seconds = 0;
    double joules = 0;  ///< The job's on its GPUs; 0 if that is not known.
  };

  enum class Verdict : std::uint8_t {
    step,
    pause,  ///< A new stretch of steps begins at its end.
    /// A long wait before the pace is known, as after a warm-up step. It is a step unless later
    /// ones show otherwise.
    doubtful,
    doubted_was_pause  ///< This is a step, and the stretch began after the last doubtful wait.
  };

  Verdict add(const Wait& wait, double workers);

  /// Whether the counter has stood still for much longer than any of its recent steps took.
  [[nodiscard]] bool is_overdue(double still_seconds) const;

 private:
  [[nodiscard]] bool is_known(double workers) const;
  [[nodiscard]] bool is_long_step(const Wait& wait) const;
  void note_step(const Wait& wait);

  std::deque<double> recent_;
  Wait all_;
  double steps_ = 0;
  std::optional<Wait> doubted_;
};

}  // namespace gwatt::app
