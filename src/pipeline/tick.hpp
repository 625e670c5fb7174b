// The Tick, which is the unit of data in gwatt: an origin yields ticks, and a sink takes them.
#pragma once

#include <functional>

#include "lib/model/snapshot.hpp"
#include "lib/os/clock.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

/// One job's own counts of its work, such as steps or tokens, at one moment.
struct JobCounters {
  std::string id;  ///< The id stays the same from one reading of the job to the next.
  std::string name;
  std::vector<unsigned> pids;
  std::vector<CounterTotal> counters;
  std::vector<GaugeReading> gauges = {};
  /// These are the gains since the last reading, also by label. A source may leave them out, and a
  /// run's counters are then timed only to the second.
  std::vector<CounterGrowth> growth = {};
  /// The gains came between these times, if not between the last reading and this one.
  std::optional<std::pair<os::Instant, os::Instant>> growth_period = {};
  /// Only a job that gwatt has found by itself has these two: its first process, and its user.
  unsigned root_pid = 0, uid = 0;
};

/// How far the times of an origin's ticks can be trusted, judged by the ticks so far.
struct ClockQuality {
  bool has_dates = true;     ///< Without dates, the times count from 0.
  bool has_seconds = true;   ///< Without seconds, the times only count ticks, and give no energy.
  bool went_back = false;    ///< A file's clock has stepped back, and the times go on regardless.
  std::size_t left_out = 0;  ///< Counts the snapshots that were repeats, or out of order.
};

struct Tick {
  // The origin sets these.
  Snapshot snapshot;
  /// These are the events since the previous tick.
  std::vector<RunEvent> run_events = {};
  /// The counters are absent if they were not read.
  std::optional<std::vector<JobCounters>> counters = {};

  /// A log whose times have no date gives the seconds since its start, in place of the snapshot's
  /// time.
  std::optional<double> elapsed = {};

  // The sampler sets these.
  /// This time is in seconds and, unlike the snapshot's own, never goes back.
  double time = 0;
  double usual_step = 0;     ///< This many seconds usually pass between two ticks.
  bool follows_gap = false;  ///< Nothing is known of the time since the tick before.
  ClockQuality clock = {};
  /// Says how long a live reading took. A file's tick has none.
  std::optional<double> reading_seconds = {};
};

/// Receives a warning about the input, such as that a part of a file was skipped.
using Warn = std::function<void(const std::string&)>;

/// An output: the screen, a summary, a recording, the exporter.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void add(Tick tick) = 0;

  /// Returns whether the sink wants no more ticks.
  [[nodiscard]] virtual bool is_done() const { return false; }
};

}  // namespace gwatt::app
