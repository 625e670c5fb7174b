// The one thing that flows through gwatt: an origin yields ticks, and a sink takes them.
#pragma once

#include <functional>
#include "lib/model/snapshot.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

/// A gauge's value, or a sampler's count or mean.
struct GaugeReading {
  std::string name;
  Value value;
  unsigned pid = 0;  ///< Of the worker that set it; 0 if it is the whole job's.
};

/// One job's own counts of its work, such as steps or tokens, at one moment.
struct JobCounters {
  std::string id;  ///< It stays the same from one reading of the job to the next.
  std::string name;
  std::vector<unsigned> pids;
  std::vector<CounterTotal> counters;
  std::vector<GaugeReading> gauges = {};
  /// The gains since the last reading, also by label. A source may leave this empty, and a run's
  /// counters are then timed only to the second.
  std::vector<CounterGrowth> growth = {};
};

/// What the times of an origin's ticks are worth, as far as it has been read.
struct ClockFacts {
  bool has_dates = true;     ///< If not, the times count from 0.
  bool has_seconds = true;   ///< If not, the times only count ticks, and give no energy.
  bool went_back = false;    ///< A file's clock has stepped back, and the times go on regardless.
  std::size_t left_out = 0;  ///< Snapshots that were repeats, or out of order.
};

struct Tick {
  // The origin sets these.
  Snapshot snapshot;
  std::vector<RunEvent> run_events = {};                  ///< Those since the tick before.
  std::optional<std::vector<JobCounters>> counters = {};  ///< Absent if they were not read.

  // The sampler sets these.
  double time = 0;           ///< Seconds. Unlike the snapshot's own time, it never goes back.
  double usual_step = 0;     ///< The seconds that usually pass between two ticks.
  bool follows_gap = false;  ///< Nothing is known of the time since the tick before.
  ClockFacts clock = {};
  std::optional<double> reading_seconds = {};  ///< How long a live reading took; absent for a file.
};

/// Hears what the user should know about the input, such as that a part of a file was skipped.
using Warn = std::function<void(const std::string&)>;

/// An output: the screen, a summary, a recording, the exporter.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void add(Tick tick) = 0;

  /// Whether it wants no more ticks.
  [[nodiscard]] virtual bool is_done() const { return false; }
};

}  // namespace gwatt::app
