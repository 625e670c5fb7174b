// How fast a program's own counters grow, and what each unit costs.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "analysis/step_pace.hpp"
#include "lib/model/run_events.hpp"

namespace gwatt::analysis {

/// Whether a counter's name says that it adds up time, as a timer's does, rather than work.
bool counts_time(const std::string& name);

/// A gauge's value, or a sampler's count or mean.
struct Figure {
  std::string name;
  Value value;
  unsigned pid = 0;  ///< Of the worker that set it; 0 if it is the whole job's.
};

/// One job of the metrics library at one moment.
struct ProgramReading {
  std::string id;
  std::string name;
  std::vector<unsigned> pids;
  std::vector<CounterTotal> counters;
  std::vector<Figure> figures;
};

/// What a job's processes have drawn so far.
struct Spending {
  double joules = 0;
  std::size_t unknown_ticks = 0;

  void add(const Value& more) {
    joules += more.number().value_or(0);
    if (!more.present()) ++unknown_ticks;
  }
};

/// Measures from one change of the counter to another, so that a step that takes longer than a tick
/// still has its true rate.
class CounterRate {
 public:
  void add(double time, double total, const Spending& spent, double workers = 1);

  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] double workers() const { return workers_; }
  /// `pending` until it has changed twice; 0 once it has stopped.
  [[nodiscard]] Value per_second() const;
  [[nodiscard]] Value joules_each() const;

 private:
  struct Change {
    double time;
    double total;
    Spending spent;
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

struct Program {
  std::string name;
  std::map<std::string, CounterRate> counters;
  std::vector<Figure> figures;
  Spending spent;

  void add(ProgramReading reading, double time);

  /// Work before time, one that grows before one that stands, then the largest. Null for none.
  [[nodiscard]] const std::pair<const std::string, CounterRate>* main_counter() const;
};

}  // namespace gwatt::analysis
