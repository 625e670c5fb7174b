// The statistics that `gwatt tune` and `gwatt govern` share. Every error is half the width of a
// 95 % confidence interval.
#pragma once

#include <vector>

#include "lib/model/value.hpp"

namespace gwatt::app {

/// Returns Student's t, two-sided at 95 %. REQUIRES: `freedom` is at least 1.
double t_factor(std::size_t freedom);

/// A mean and its error. The error needs two runs.
struct Estimate {
  Value mean = Reason::pending;
  Value error = Reason::pending;

  static Estimate of(const std::vector<Value>& runs);

  /// Returns whether the spread of the runs is too wide to tell the two means apart.
  [[nodiscard]] bool overlaps(const Estimate& other) const;
};

/// What a setting does to a unit of work, against the default: 0.04 is 4 % more.
struct Effect {
  double slowdown = 0, slowdown_error = 0;
  double extra_energy = 0, energy_error = 0;
  std::size_t trials = 0;

  [[nodiscard]] bool clearly_saves() const { return extra_energy + energy_error < 0; }
};

}  // namespace gwatt::app
