// Tracks a job's counters for a summary: how much they grew, when, and at what cost in energy.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "features/report/counter_charts.hpp"
#include "features/report/periods.hpp"
#include "features/report/summary_windows.hpp"
#include "lib/energy/attribution.hpp"
#include "pipeline/progress/step_pace.hpp"

namespace gwatt::app {

/// A counter's rate and energy are measured from one of its changes to another, without its pauses.
class CounterHistory {
 public:
  static constexpr std::size_t max_counters = 100, max_labelled_series = 100;

  CounterHistory(const energy::SensorHistory& sensors, SummaryWindows& windows,
                 const Periods& periods, CounterCharts charts)
      : sensors_(&sensors), windows_(&windows), periods_(&periods), charts_(std::move(charts)) {}

  /// Makes the next totals the baseline of a new run.
  void note_start();

  void add(const CounterDeltas& counts);
  /// The charts' time 0 is `origin`.
  void add(const Progress& progress, double origin);

  /// Passes the pending increments to the SummaryWindows, which must be settled afterwards.
  void flush() { commit_pending_before(HUGE_VAL); }

  /// REQUIRES: the SummaryWindows have put the sections into the summary.
  void fill(Summary& summary, const energy::JobGpus& gpus);

 private:
  /// What a series gained between two readings.
  struct Increment {
    double since = 0, time = 0, amount = 0;
    double rate_before = 0;  ///< This is the rate in the interval that ended at `since`.
    bool is_coarse = false;  ///< True if the increment is the difference of two ticks' totals.
    bool was_busy = false, is_busy = false, is_brief = false;  ///< See CounterGrowth.
  };

  /// A moment at which a series changed, with what it had counted by then.
  struct Change {
    std::shared_ptr<const energy::WindowEdge> edge;
    double units = 0, steps = 0;
  };

  struct Series {
    CounterId id;
    double total = 0;
    double counted = 0;  ///< Only the growth within the periods is counted.
    double workers = 0;
    /// The last increment waits until the next reading shows whether the growth went on.
    std::optional<Increment> pending;

    // These describe the current run of steps, which a pause ends.
    Change first, last;
    /// These bound the wait that StepPace found uncertain.
    Change uncertain_begin, uncertain_end;
    std::shared_ptr<const energy::WindowEdge> previous;  ///< The last step began at this edge.
    StepPace pace;
    /// These are the time and the length of the reading that showed the last change.
    double read_at = 0, resolution = 0;
    std::size_t period = 0;

    // These sum up the finished runs of steps.
    energy::WindowAccumulator active;
    double active_units = 0;
    double timing_error = 0;  ///< The error is in seconds.
    double paused = 0;        ///< Counts the seconds between those runs.

    /// A server's run of steps whose first requests were not seen to begin has these: the shortest
    /// and the longest wait between its changes.
    std::optional<std::pair<double, double>> unanchored_waits;

    /// These cover the time from each launch to its first step.
    energy::WindowAccumulator start_up;
    std::vector<Period> start_up_periods;
  };
  using Key = std::pair<std::string, std::string>;  ///< A key is a `counter_key` and labels.

  Series* find(const Key& key, const CounterId& id);
  void add_increment(const Key& key, Series& series, Increment increment);
  void commit_pending(const Key& key, Series& series, bool continues);
  void commit_pending_before(double time);
  void note_change(Series& series, const Series* counter, const Increment& increment, double time);
  bool enter_period(Series& series, const Increment& increment, double time);
  void note_requests_begin(Series& series, const Increment& increment, double time);
  void note_step(Series& series, const Change& change, bool is_of_requests);
  void accumulate_steps(Series& series, const Change& until);
  void end_step_run(Series& series);
  [[nodiscard]] CounterSummary summary_of(const Key& key, const Series& series,
                                          const energy::Measurement& whole,
                                          const energy::JobGpus& gpus) const;
  void place_counts_at_edges(std::vector<SectionSummary>& sections) const;
  void fill_section(SectionSummary& section) const;
  void add_start_up(Summary& summary, const energy::JobGpus& gpus) const;

  const energy::SensorHistory* sensors_;
  SummaryWindows* windows_;
  const Periods* periods_;
  CounterCharts charts_;
  double origin_ = 0;
  std::map<Key, Series> series_;
  std::size_t counters_ = 0;
  std::optional<double> read_at_;  ///< This is absent until the baseline totals are known.
  bool counts_are_lost_ = false;
  bool dropped_counters_ = false, dropped_series_ = false;
};

}  // namespace gwatt::app
