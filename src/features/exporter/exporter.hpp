// The state of `gwatt serve`: the latest sample, the running counters, and the texts made from
// them.
#pragma once

#include <memory>
#include <mutex>

#include "features/exporter/fault_counters.hpp"
#include "features/exporter/readings.hpp"
#include "features/exporter/recent_ticks.hpp"
#include "features/exporter/usage_accumulator.hpp"
#include "features/exporter/workload_series.hpp"
#include "lib/os/clock.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// One thread adds ticks while others read. No reader ever waits for a driver.
class Exporter : public Sink {
 public:
  struct Options {
    double interval = 1;  ///< Samples are this many seconds apart.
    double linger = 300;  ///< A job's counters stay for this many seconds after it ends.
    std::size_t expected_gpus = 0;
    std::optional<DeviceMinors> dcgm;  ///< If this is set, dcgm-exporter's series are added.
    Value hostname = {};               ///< If present, this replaces the snapshots' host name.
    std::string cluster = {};
  };

  explicit Exporter(Options options) : options_(std::move(options)) {}

  void add(Tick tick) override;

  [[nodiscard]] Labels common_labels() const {
    return Labels().with(label::cluster, options_.cluster);
  }

  /// Keeps the last sample from growing stale. Call it when an input file has ended.
  void keep_last_sample_fresh();

  /// Sets the programs' own metrics, as Prometheus text that follows the exporter's series.
  void set_programs_text(std::string text);

  /// Adds the series that says whether ticks reach the history.
  void set_history_failing(bool is_failing);

  /// Returns the seconds since the last sample, or nothing before the first.
  [[nodiscard]] std::optional<double> age() const;

  /// Returns whether there is a sample and the next is not overdue. If it is overdue, every reading
  /// is `stalled`.
  [[nodiscard]] bool is_fresh() const;

  struct UnreadableGpus {
    std::vector<int> indices;
    bool are_all = false;
  };
  [[nodiscard]] UnreadableGpus unreadable_gpus() const;

  /// These return the same cached text until its content changes.
  std::shared_ptr<const std::string> metrics();
  std::shared_ptr<const std::string> snapshot_json();

  [[nodiscard]] std::optional<Summary> summary() const;

 private:
  struct LatestSample {
    Snapshot snapshot;
    SampleTime time;
    std::optional<double> reading_seconds;
    SampleSet resource_usage;
  };

  struct GpuCounters {
    UsageAccumulator usage;
    FaultCounters faults;
  };

  [[nodiscard]] bool is_overdue() const;
  void mark_stale_if_overdue();
  void expire_ended_accounts(double now);
  [[nodiscard]] SampleSet collect() const;
  void write_exporter_series(SampleSet& out) const;

  const Options options_;
  const double start_time_ = os::unix_time();
  mutable std::mutex mutex_;
  std::optional<LatestSample> latest_;
  os::Instant last_sample_at_;
  bool has_input_ended_ = false;
  bool is_marked_stale_ = false;
  std::optional<bool> is_history_failing_;
  std::map<int, GpuCounters> counters_;
  RecentTicks recent_;
  WorkloadSeries workloads_;

  std::size_t max_gpus_seen_ = 0;
  double sample_count_ = 0;
  double dropped_accounts_ = 0;
  std::string programs_text_;
  std::shared_ptr<const std::string> metrics_, json_;
};

}  // namespace gwatt::app
