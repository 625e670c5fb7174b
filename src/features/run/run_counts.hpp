// Adds up what all sources have counted for one run.
#pragma once

#include "pipeline/progress/counter_names.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// A run may have several servers, at one time or one after another. They count as one.
class RunCounts {
 public:
  /// Returns the readings that have any growth.
  std::vector<JobCounters> add(std::vector<JobCounters> readings);

  /// The workers of one repeat are not added to those of the next.
  void note_start();

  [[nodiscard]] std::vector<CounterTotal> totals() const;

  /// Returns up to 32 gauges that have a number. Those of one name become one: the mean of workers'
  /// values, and the sum of servers'.
  [[nodiscard]] std::vector<GaugeReading> gauges() const;

 private:
  std::map<CounterId, CounterTotal> totals_;
  std::vector<GaugeReading> gauges_;
};

}  // namespace gwatt::app
