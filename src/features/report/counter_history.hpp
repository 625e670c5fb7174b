// A job's counters over a summary's time: how much they grew, when, and at what cost.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "features/report/periods.hpp"
#include "features/report/summary_windows.hpp"
#include "lib/energy/attribution.hpp"
#include "pipeline/progress/step_pace.hpp"

namespace gwatt::app {

/// A counter's rate and energy are measured from one of its changes to another, without its pauses.
class CounterHistory {
 public:
  static constexpr std::size_t max_counters = 100, max_labelled_series = 100;

  CounterHistory(const energy::SensorHistory& ledger, SummaryWindows& windows,
                 const Periods& periods)
      : ledger_(&ledger), windows_(&windows), periods_(&periods) {}

  /// The next totals are those that a run starts from.
  void note_start();

  void add(const Counts& counts);
  /// Rates go to the timeline, whose time 0 is `origin`.
  void add(const Progress& progress, Timeline& timeline, double origin);

  /// Hands the last readings to the accounts, which must be settled afterwards.
  void flush();

  /// REQUIRES: the accounts have put the sections into the summary.
  void fill(Summary& summary, const energy::JobGpus& gpus);

 private:
  /// What a series gained between two readings.
  struct Gain {
    double since = 0, time = 0, amount = 0;
    double rate_before = 0;  ///< Up to `since`.
    bool is_coarse = false;  ///< It comes from the totals at two ticks.
  };

  /// A moment at which a series changed, with what it had counted by then.
  struct Change {
    std::shared_ptr<const energy::WindowEdge> edge;
    double units = 0, steps = 0;
  };

  struct Series {
    double total = 0;
    double charted_total = 0;
    double counted = 0;  ///< Within the periods.
    double workers = 0;
    std::optional<Gain> held;  ///< Until the next reading tells whether it went on growing.

    // The stretch of steps that is under way.
    Change first, last;
    Change before_doubt, after_doubt;                    ///< The ends of the pace's doubtful wait.
    std::shared_ptr<const energy::WindowEdge> previous;  ///< Where the last step began.
    StepPace pace;
    double read_at = 0, resolution = 0;  ///< Of the reading that showed the last change.
    std::size_t period = 0;

    // Those that are over.
    energy::WindowAccumulator moving;
    double moving_units = 0;
    double timing_error = 0;  ///< Seconds.
    double paused = 0;        ///< Seconds between them.
  };
  using Key = std::pair<std::string, std::string>;  ///< The name, and the labels.

  Series* find(const Key& key);
  void grow(const Key& key, Series& series, Gain gain);
  void release(const Key& key, Series& series, bool goes_on);
  void release_before(double time);
  void note_change(Series& series, const Series* counter, const Gain& gain, double time);
  void note_step(Series& series, const Change& change);
  void enter_steps(Series& series, const Change& until);
  void end_stretch(Series& series);
  [[nodiscard]] CounterSummary summary_of(const Key& key, const Series& series,
                                          const energy::Measurement& whole,
                                          const energy::JobGpus& gpus) const;
  void place_counts_at_edges(std::vector<SectionSummary>& sections) const;
  void fill_section(SectionSummary& section) const;

  const energy::SensorHistory* ledger_;
  SummaryWindows* windows_;
  const Periods* periods_;
  std::map<Key, Series> series_;
  std::size_t counters_ = 0;
  std::optional<double> read_at_;  ///< Absent until the totals to start from are known.
  double charted_at_ = 0;
  bool counts_are_lost_ = false;
  bool dropped_counters_ = false, dropped_series_ = false;
};

}  // namespace gwatt::app
