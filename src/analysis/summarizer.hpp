// From ticks to a Summary.
#pragma once

#include <functional>
#include <optional>

#include "analysis/accounts.hpp"
#include "analysis/command_history.hpp"
#include "analysis/counter_history.hpp"
#include "analysis/gpu_numbers.hpp"
#include "analysis/recorded_job.hpp"
#include "analysis/retimer.hpp"

namespace gwatt::analysis {

/// Makes a Summary of snapshots as they come, live or from a file, in constant memory.
class Summarizer {
 public:
  struct Options {
    /// The part to cover, given the first snapshot's time. It may throw.
    std::function<Period(double first_time, bool has_dates)> range;
    std::optional<double> interval;  ///< For a file without times.
    bool gpus_are_named = false;     ///< They then count whole.
    /// Where the job should be. They count whole if it is found nowhere.
    std::vector<int> expected_gpus = {};
    /// If it is given, a log's other users appear by their programs only, as a job's neighbours do.
    std::optional<std::string> own_user = {};
  };

  /// What a live snapshot should hold.
  static Query query();

  Summarizer() : Summarizer(Options()) {}
  explicit Summarizer(Options options);
  Summarizer(const Summarizer&) = delete;
  Summarizer& operator=(const Summarizer&) = delete;
  ~Summarizer() = default;

  void add(Snapshot snapshot) { retimer_.add(std::move(snapshot)); }

  /// Whether later snapshots can change nothing.
  [[nodiscard]] bool is_past_range() const {
    return latest_ > range_.end + energy::context_seconds;
  }

  /// The times of the first snapshot and of the latest.
  [[nodiscard]] Period extent() const { return {first_time_.value_or(0), latest_}; }

  /// Absent if nothing fell within the range. Call it once.
  std::optional<Summary> finish();

 private:
  void take(Snapshot snapshot, double time);
  void begin(const Snapshot& first, double time);
  void open_period(double time, bool is_run);
  void join_recording(const CommandStart& start, const Snapshot& first);
  void take_run_events(Snapshot& snapshot, double time);
  void take_event(const PowerSample& sample);
  void take_event(const CommandStart& start);
  void take_event(const CommandExit& exit);
  void take_progress(const Progress& progress, bool begins_run);
  void take_note(const std::string& note);
  void take_xid(const XidEvent& event);
  void weigh(const PowerSample& sample, const Weight& weight);
  void weigh(const Snapshot& snapshot, const Weight& weight);
  [[nodiscard]] double since_start(double time) const { return time - origin_.value_or(time); }
  [[nodiscard]] bool is_charted(const Weight& weight) const;
  void attribute_energy();
  void summarize_gpus();
  void explain_gaps();
  void note_power_mode(const Value& mode, double time);
  void add_remarks();

  Options options_;
  Retimer retimer_;
  GpuNumbers numbers_;
  Summary summary_;
  energy::SensorHistory ledger_;
  Accounts accounts_{ledger_, summary_.timeline};
  Periods periods_;
  Weigher<PowerSample> samples_;
  Weigher<Snapshot> snapshots_;
  std::map<int, GpuHistory> gpus_;
  CommandHistory command_;
  CounterHistory counters_{ledger_, accounts_, periods_};
  RecordedJob job_;
  Value power_mode_;
  Period range_{-HUGE_VAL, HUGE_VAL};
  std::optional<double> first_time_;
  std::optional<double> origin_;
  double latest_ = -HUGE_VAL;
  double period_begin_ = 0;
  bool is_running_ = false;
};

}  // namespace gwatt::analysis
