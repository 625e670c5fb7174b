// Computes a GPU's joules from one reading to the next, for running totals.
#pragma once

#include <optional>

#include "lib/model/value.hpp"

namespace gwatt::energy {

/// Uses the energy counter, or the power while the counter stands still or after it was reset.
///
/// Running totals must be reported at once and never fall. SensorHistory revises its newest seconds
/// as later readings come, so it suits only windows that can wait for those.
class TickEnergy {
 public:
  /// `seconds` is the time since the previous reading. Without it the result is `pending`.
  Value add(const Value& watts, const Value& counter, std::optional<double> seconds);

 private:
  Value last_watts_, last_counter_;
  /// These joules were reported from the power, and the counter has yet to show them.
  double credited_ahead_ = 0;
};

}  // namespace gwatt::energy
