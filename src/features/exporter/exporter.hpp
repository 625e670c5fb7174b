#pragma once

#include <memory>
#include <mutex>

#include "features/exporter/fault_counters.hpp"
#include "features/exporter/own_cost.hpp"
#include "features/exporter/readings.hpp"
#include "features/exporter/recent_ticks.hpp"
#include "features/exporter/usage_accumulator.hpp"
#include "lib/os/clock.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// The sink of `gwatt serve`. One thread adds ticks while others read, and none waits for a driver.
class Exporter : public Sink {
 public:
  struct Options {
    double interval = 1;  ///< Between samples, in seconds.
    double linger = 300;  ///< For which the counters of a job stay after its end.
    std::size_t expected_gpus = 0;
    std::optional<DeviceMinors> dcgm;  ///< With it, dcgm-exporter's series are added.
    Value hostname = {};               ///< In place of the snapshots' own, if it is present.
  };

  explicit Exporter(Options options) : options_(std::move(options)) {}

  void add(Tick tick) override;

  /// For a file that has ended: its last snapshot never grows stale.
  void keep_the_last();

  /// Programs' own metrics, as Prometheus text.
  void set_programs_text(std::string text);

  /// Seconds; absent before the first sample.
  [[nodiscard]] std::optional<double> age() const;

  /// Whether there is a sample, and the next is not overdue. If not, every reading is `stalled`.
  [[nodiscard]] bool is_fresh() const;

  /// Each gives the same text until there is something new.
  std::shared_ptr<const std::string> metrics();
  std::shared_ptr<const std::string> snapshot_json();

  [[nodiscard]] std::optional<Summary> summary() const;

 private:
  struct LatestSample {
    Snapshot snapshot;
    SampleTime time;
    std::optional<double> reading_seconds;
    OwnCost cost;
  };

  struct GpuCounters {
    UsageAccumulator usage;
    FaultCounters faults;
  };

  [[nodiscard]] bool is_overdue() const;
  void withdraw_if_overdue();
  void forget_ended(double now);
  [[nodiscard]] SampleSet collect() const;
  void write_own(SampleSet& out) const;

  const Options options_;
  const double start_time_ = os::unix_time();
  mutable std::mutex mutex_;
  std::optional<LatestSample> newest_;
  os::Instant taken_;
  bool is_final_ = false;
  bool is_withdrawn_ = false;
  std::map<int, GpuCounters> counters_;
  RecentTicks recent_;

  std::size_t most_gpus_seen_ = 0;
  double samples_ = 0;
  double dropped_accounts_ = 0;
  std::string programs_text_;
  std::shared_ptr<const std::string> metrics_, json_;
};

}  // namespace gwatt::app
