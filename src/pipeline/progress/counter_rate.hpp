// Computes how fast a program's own counters grow, and the energy of each unit.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "pipeline/progress/counter_names.hpp"
#include "pipeline/progress/step_pace.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Returns whether a counter's name says that it adds up time, as a timer does, rather than work.
bool counts_time(const std::string& name);

/// Returns a number that changes whenever any counter of work does.
double work_in(const std::vector<CounterTotal>& counters);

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
/// still has its true rate. A server's counter is also measured from when its requests began, since
/// it may move only as they end.
class CounterRate {
 public:
  void add(double time, double total, const RunningEnergy& spent, double workers = 1,
           std::optional<bool> is_busy = {});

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

  void note_change(const Change& change, bool is_of_requests);
  [[nodiscard]] bool has_stopped() const;
  [[nodiscard]] bool is_pending() const;

  std::deque<Change> changes_;
  StepPace pace_;
  double uncertain_until_ = 0;
  double workers_ = 1;
  double total_ = 0;
  double time_ = 0;
  std::optional<double> unchanged_since_;
  RunningEnergy spent_;
  std::optional<bool> is_busy_;
  /// This is when a server last had requests under way, unless the counter has changed without any.
  std::optional<double> busy_at_;
  double min_seconds_ = 0;  ///< Changes that span less time give no rate.
};

struct JobRates {
  std::string name;
  unsigned root_pid = 0, uid = 0;
  /// The keys are the names to show. See `shown_names`.
  std::map<std::string, CounterRate> counters;
  std::map<std::string, std::string> sources;  ///< The keys are those of `counters`.
  std::vector<GaugeReading> gauges;
  RunningEnergy spent;
  double progress = 0;  ///< See `work_in`.

  void add(JobCounters reading, double time);

  /// Returns the most telling counter, or null if there is none. It prefers work to time, then a
  /// growing counter to a still one, then the program's own to one that gwatt found, and then the
  /// largest.
  [[nodiscard]] const std::pair<const std::string, CounterRate>* main_counter() const;

 private:
  struct Candidate {
    CounterRate rate;
    double moving_seconds = 0;
    std::optional<double> changed_at;
  };
  std::map<CounterId, Candidate> candidates_;
};

}  // namespace gwatt::app
