#pragma once

#include <vector>

#include "lib/model/value.hpp"

namespace gwatt::app {

struct Spread {
  Value mean, stdev;

  /// Both are absent if any value is; the deviation also for a single one.
  static Spread of(const std::vector<Value>& values) {
    double count = 0;
    double average = 0;
    double squares = 0;
    for (const Value& value : values) {
      const auto number = value.number();
      if (!number) return {value, value};
      const double distance = *number - average;
      average += distance / ++count;
      squares += distance * (*number - average);
    }
    return {rounded(average, 1e6),
            count > 1 ? rounded(std::sqrt(squares / (count - 1)), 1e6) : Reason::pending};
  }
};

}  // namespace gwatt::app
