// How fast a program's own counters grow, and what each unit costs.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "pipeline/progress/step_pace.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Whether a counter's name says that it adds up time, as a timer's does, rather than work.
bool counts_time(const std::string& name);

/// What a job's processes have drawn so far.
struct EnergySpent {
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
  void add(double time, double total, const EnergySpent& spent, double workers = 1);

  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] double workers() const { return workers_; }
  /// `pending` until it has changed twice; 0 once it has stopped.
  [[nodiscard]] Value per_second() const;
  [[nodiscard]] Value joules_each() const;

 private:
  struct Change {
    double time;
    double total;
    EnergySpent spent;
  };

  [[nodiscard]] bool has_stopped() const;

  std::deque<Change> changes_;
  StepPace pace_;
  double doubted_until_ = 0;
  double workers_ = 1;
  double total_ = 0;
  double time_ = 0;
  std::optional<double> unchanged_since_;
};

struct JobRates {
  std::string name;
  std::map<std::string, CounterRate> counters;
  std::vector<GaugeReading> gauges;
  EnergySpent spent;

  void add(JobCounters reading, double time);

  /// Work before time, one that grows before one that stands, then the largest. Null for none.
  [[nodiscard]] const std::pair<const std::string, CounterRate>* main_counter() const;
};

}  // namespace gwatt::app
