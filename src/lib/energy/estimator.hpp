// Estimates the joules of a window, and their error, from a sensor's traces.
// docs/reference/energy.md explains each term.
#pragma once

#include <optional>

#include "lib/energy/counter_trace.hpp"
#include "lib/energy/measurement.hpp"

namespace gwatt::energy {

/// All that a window needs to know about one sensor at one of its edges.
struct SensorCheckpoint {
  std::optional<PowerCheckpoint> power;
  std::optional<CounterCheckpoint> counter;
  bool counter_is_stuck = false;
  std::optional<UsageSums> use;  ///< For a GPU, these sums describe how the job used it.
};

/// Accumulates one sensor's energy over any number of windows that do not overlap.
class EnergyEstimator {
 public:
  /// `pause` is the time since the last window's end, if there was one.
  void add(const SensorCheckpoint& begin, const SensorCheckpoint& end, double seconds,
           std::optional<double> pause, const SensorTraits& sensor);

  /// Returns the energy, without its scope. `seconds` and `windows` include those from before the
  /// sensor was known. `absence` is the reason to give if there is no energy.
  [[nodiscard]] SensorEnergy result(double seconds, double windows, const SensorTraits& sensor,
                                    Reason absence) const;

 private:
  struct JoulesWithError {
    double joules = 0;
    double error = 0;
  };

  [[nodiscard]] JoulesWithError by_power() const;
  [[nodiscard]] JoulesWithError by_counter() const;
  [[nodiscard]] bool disagree() const;
  [[nodiscard]] JoulesWithError by_both() const;

  PowerSums power_;
  double power_seconds_ = 0;
  double blind_seconds_ = 0;
  double power_edge_error_ = 0;
  /// This error comes from the load's shape within one period, which neither the power nor the
  /// counter shows.
  double hidden_error_ = 0;
  double spacing_ = 0;
  CounterCheckpoint counter_;
  double counter_seconds_ = 0;
  bool counter_was_stuck_ = false;
};

}  // namespace gwatt::energy
