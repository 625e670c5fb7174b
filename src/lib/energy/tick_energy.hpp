#pragma once

#include <optional>
#include "lib/model/value.hpp"

namespace gwatt::energy {

/// A GPU's joules from one reading to the next: by its counter, and by its power while that stands
/// still or has been reset.
///
/// It is for running totals, which must be told at once and never fall. A Ledger revises its newest
/// seconds as later readings come, so it suits only windows that can wait for those.
class TickEnergy {
 public:
  /// `pending` without the seconds since the reading before.
  Value add(const Value& watts, const Value& counter, std::optional<double> seconds);

 private:
  Value last_watts_, last_counter_;
  double advance_ = 0;  ///< What the power has given, and the counter has yet to show.
};

}  // namespace gwatt::energy
