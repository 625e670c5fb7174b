// Turns a stream of ticks into a Summary.
#pragma once

#include <functional>
#include <optional>

#include "features/report/command_history.hpp"
#include "features/report/counter_history.hpp"
#include "features/report/event_log.hpp"
#include "features/report/gauge_history.hpp"
#include "features/report/holder_log.hpp"
#include "features/report/recorded_job.hpp"
#include "pipeline/formats/log_options.hpp"
#include "pipeline/progress/hang_watch.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// The sink that makes a Summary, in constant memory. REQUIRES: a Normalizer has stamped the ticks.
class Summarizer : public Sink, NonCopyable {
 public:
  struct Options {
    /// Returns the part to cover, given the first snapshot's time. It may throw.
    std::function<Period(double first_time, const ClockQuality& clock)> range = {};

    bool gpus_are_named = false;  ///< GPUs that the user named count whole.
    /// The job should be on these GPUs. They count whole if it is found on none.
    std::vector<int> expected_gpus = {};
    /// If this is set, a log's other users' commands are cut to the program's name, as those
    /// outside a job are.
    std::optional<std::string> own_user = {};
    std::size_t detail = 1;       ///< See Timeline.
    bool lists_activity = false;  ///< A summary that is not of a run then lists holders and events.
    bool leaves_out_absences = false;  ///< See JobTracker.
    /// Xids count up to this time even beyond the range, since one that ends a job comes after the
    /// job's last reading.
    double xids_until = -HUGE_VAL;
  };

  /// Returns the query for the live snapshots that a Summarizer needs.
  static Query query();

  Summarizer() : Summarizer(Options()) {}
  explicit Summarizer(Options options) : options_(std::move(options)) {
    summary_.timeline = Timeline(options_.detail);
    if (options_.leaves_out_absences) job_.leave_out_absences();
  }

  void add(Tick tick) override;

  /// Returns whether the ticks have passed the range, so that later ones can change nothing.
  [[nodiscard]] bool is_done() const override {
    return latest_ > range_.end + energy::context_seconds;
  }

  /// Returns the times of the first snapshot and of the latest.
  [[nodiscard]] Period extent() const { return {first_time_.value_or(0), latest_}; }

  /// Returns nothing if no tick fell within the range. Call it only once.
  std::optional<Summary> finish(const InputRemarks& remarks = {});

 private:
  void begin(const Tick& first);
  void open_period(double time, const CommandStart* start);
  void join_recording(const CommandStart& start, const Snapshot& first);
  void take_run_events(const Tick& tick);
  void take_event(const PowerSample& sample);
  void take_event(const CommandStart& start);
  void take_event(const CommandExit& exit);
  void take_progress(const Progress& progress, bool begins_run);
  void take_note(const std::string& note);
  void take_xid(const XidEvent& event);
  void accumulate(const PowerSample& sample, const SampleWeight& weight);
  void accumulate(const Tick& tick, const SampleWeight& weight);
  [[nodiscard]] double since_start(double time) const { return time - origin_.value_or(time); }
  [[nodiscard]] bool is_charted(const SampleWeight& weight) const;
  void watch_for_hang(const Tick& tick, const Progress* progress, const SampleWeight& weight);
  [[nodiscard]] bool lists_activity() const;
  void attribute_energy();
  void summarize_gpus();
  void explain_gaps();
  void note_power_mode(const Value& mode, double time);
  void add_notes(const InputRemarks& remarks);
  void count_without_clock(PowerSample& sample);

  Options options_;
  ClockQuality clock_;
  Summary summary_;
  energy::SensorHistory sensors_;
  SummaryWindows windows_{sensors_, summary_.timeline};
  Periods periods_;
  TimeWeighter<PowerSample> samples_{[this](auto& one, auto& weight) { accumulate(one, weight); }};
  energy::GapDetector sample_spacing_;
  TimeWeighter<Tick> ticks_{[this](auto& one, auto& weight) { accumulate(one, weight); }};
  std::map<int, GpuHistory> gpus_;
  CommandHistory command_;
  CounterHistory counters_{
      sensors_, windows_, periods_, {summary_.timeline, sensors_, [this] {
                                       return job_.scope(options_.gpus_are_named);
                                     }}};
  GaugeHistory gauges_;
  HangWatch hangs_;
  HolderLog holders_;
  EventLog events_;
  RecordedJob job_;
  /// Without a clock, an energy counter gives only its growth.
  struct CounterGain {
    double last = 0, joules = 0;
    bool has_grown = false, was_reset = false;
  };
  std::map<int, CounterGain> counter_gains_;
  Value power_mode_;
  Period range_{-HUGE_VAL, HUGE_VAL};
  std::optional<double> first_time_;
  std::optional<double> origin_;
  double latest_ = -HUGE_VAL;
  double period_begin_ = 0;
  bool is_running_ = false;
};

}  // namespace gwatt::app
