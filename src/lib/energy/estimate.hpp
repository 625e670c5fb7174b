// From a sensor's traces to joules and their error. docs/energy.md explains each term.
#pragma once

#include <optional>

#include "lib/energy/counter_trace.hpp"
#include "lib/energy/measurement.hpp"

namespace gwatt::energy {

/// All that a window needs to know of one sensor at one of its edges.
struct Mark {
  std::optional<PowerMark> power;
  std::optional<CounterMark> counter;
  bool counter_is_stuck = false;
  std::optional<UseTally> use;  ///< A GPU's, by the job.
};

/// One sensor's energy over any number of windows that do not overlap.
class Estimate {
 public:
  /// `pause` is the time since the last window's end, if there was one.
  void add(const Mark& begin, const Mark& end, double seconds, std::optional<double> pause,
           const SensorTraits& sensor);

  /// `seconds` and `windows` also count those from before the sensor was known.
  /// The result lacks its scope. `absence` is the reason to give if it has no energy.
  [[nodiscard]] Reading result(double seconds, double windows, const SensorTraits& sensor,
                               Reason absence) const;

 private:
  /// Joules, with the error of their sampling.
  struct Figure {
    double joules = 0;
    double error = 0;
  };

  [[nodiscard]] Figure by_power() const;
  [[nodiscard]] Figure by_counter() const;
  [[nodiscard]] bool disagree() const;
  [[nodiscard]] Figure by_both() const;

  Tally power_;
  double power_seconds_ = 0;
  double blind_seconds_ = 0;
  double power_edge_error_ = 0;
  double hidden_error_ = 0;  ///< From the load's shape within one period, which neither shows.
  double spacing_ = 0;
  CounterMark counter_;
  double counter_seconds_ = 0;
  bool counter_was_stuck_ = false;
};

}  // namespace gwatt::energy
