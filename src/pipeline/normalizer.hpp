// Gives ticks their times and gaps, and GPUs their indices. No other code does that.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "lib/energy/gap_detector.hpp"
#include "lib/model/snapshot.hpp"
#include "lib/os/clock.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// A live reading that comes later than this is overdue.
inline constexpr os::Duration max_lateness = std::chrono::seconds(3);

/// Stamps live ticks. Its times start at the Unix time of its construction and advance by the
/// monotonic clock, so a step of the wall clock changes nothing.
class LiveClock {
 public:
  [[nodiscard]] double time_of(os::Instant instant) const;

  /// Stamps a reading that began at `begun`, and was due `interval` after the one before.
  void stamp(Tick& tick, os::Instant begun, os::Duration interval);

  /// Dates a stamped tick's snapshot by this clock, plus the time for which the machine has slept.
  /// A step of the wall clock becomes a notice.
  void redate(Tick& tick);

 private:
  static double seconds_asleep();

  os::Instant start_ = os::Clock::now();
  double unix_start_ = os::unix_time();
  double asleep_at_start_ = seconds_asleep();
  std::optional<os::Instant> last_begun_;
  double skew_ = 0;
};

/// Stamps ticks by their snapshots' own times, and hands them on. Snapshots with one time, as in a
/// log that has only whole seconds, are spread up to the next time. Repeats and strays are left
/// out. Where the clock has stepped back, time goes on from where it was. Each GPU keeps its first
/// index, although in another tool's log the indices shift when a GPU goes.
class Normalizer : public Sink {
 public:
  struct Options {
    /// Gives the seconds between the ticks of a file without times.
    std::optional<double> interval = {};
    /// If this is true, each tick is emitted at once, as a live pipe needs. None is then spread or
    /// left out.
    bool is_immediate = false;
  };

  Normalizer(Options options, Sink& sink) : options_(options), sink_(&sink) {}

  void add(Tick tick) override;

  /// Emits the ticks that have been held back.
  void finish();

 private:
  /// A snapshot's own time, and the sum of its power readings.
  using Fingerprint = std::pair<double, double>;

  void take_next();
  std::optional<double> time_of(const Tick& tick);
  double immediate_time_of(double own_time);
  [[nodiscard]] bool continues_from(double time) const;
  void emit_held(double next_time);
  void emit(Tick tick, double time);
  void renumber_gpus(Snapshot& snapshot);

  Options options_;
  Sink* sink_;
  ClockQuality clock_;
  bool is_first_ = true, has_own_times_ = false;
  std::deque<Tick> lookahead_;
  std::vector<Tick> held_;      ///< These all have the time `time_`.
  std::size_t held_bytes_ = 0;  ///< This counts all held ticks but the first.
  std::deque<Fingerprint> recent_;
  double time_ = 0;
  double shift_ = 0;  ///< This offset turns the file's times into the ticks'.
  double last_own_time_ = 0;
  bool was_behind_ = false;
  energy::GapDetector own_spacing_, spacing_;  ///< These see the times before and after spreading.
  std::optional<double> emitted_at_;
  Value hostname_;
  bool has_uuids_ = false;
  /// The key is a GPU's UUID, or its PCI address in a log without those.
  std::map<std::string, int> index_by_key_;
  std::set<int> taken_indices_;
};

}  // namespace gwatt::app
