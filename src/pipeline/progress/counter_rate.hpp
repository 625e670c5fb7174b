// Computes how fast a program's own counters grow, and the energy of each unit.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "pipeline/progress/step_pace.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Returns whether a counter's name says that it adds up time, as a timer does, rather than work.
bool counts_time(const std::string& name);

/// The energy that a job's processes have drawn so far.
struct RunningEnergy {
  double joules = 0;
  std::size_t unknown_ticks = 0;

  void add(const Value& more) {
    joules += more.number_or(0);
    if (!more.present()) ++unknown_ticks;
  }
};

/// Measures from one change of the counter to another, so that a step that takes longer than a tick
/// still has its true rate.
class CounterRate {
 public:
  void add(double time, double total, const RunningEnergy& spent, double workers = 1);

  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] double workers() const { return workers_; }
  /// The rate is `pending` until the counter has changed twice, and 0 once it has stopped.
  [[nodiscard]] Value per_second() const;
  [[nodiscard]] Value joules_per_unit() const;

 private:
  struct Change {
    double time;
    double total;
    RunningEnergy spent;
  };

  [[nodiscard]] bool has_stopped() const;

  std::deque<Change> changes_;
  StepPace pace_;
  double uncertain_until_ = 0;
  double workers_ = 1;
  double total_ = 0;
  double time_ = 0;
  std::optional<double> unchanged_since_;
};

struct JobRates {
  std::string name;
  std::map<std::string, CounterRate> counters;
  std::vector<GaugeReading> gauges;
  RunningEnergy spent;

  void add(JobCounters reading, double time);

  /// Returns the most telling counter, or null if there is none. It prefers work to time, then a
  /// growing counter to a still one, and then the largest.
  [[nodiscard]] const std::pair<const std::string, CounterRate>* main_counter() const;
};

}  // namespace gwatt::app
