#pragma once

#include <memory>
#include <mutex>

#include "fleet/exporter/dcgm.hpp"
#include "fleet/exporter/incidents.hpp"
#include "fleet/exporter/own_cost.hpp"
#include "fleet/exporter/recent.hpp"
#include "fleet/exporter/usage_book.hpp"
#include "lib/energy/gap_detector.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::fleet {

/// What one thread samples, and others serve. No function waits for a reading.
class Exporter {
 public:
  struct Options {
    double interval = 1;  ///< Between samples, in seconds.
    double linger = 300;  ///< For which the counters of a job stay after its end.
    std::size_t expected_gpus = 0;
    std::optional<DeviceMinors> dcgm;  ///< With it, dcgm-exporter's series are added.
  };

  struct Sample {
    Snapshot snapshot;
    Tick tick;
    std::optional<double> duration;  ///< Absent for one from a log.
    OwnCost cost;
  };

  explicit Exporter(Options options) : options_(std::move(options)) {}

  void add(Sample sample);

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

  [[nodiscard]] std::optional<analysis::Summary> summary() const;

 private:
  struct Books {
    UsageBook usage;
    Incidents incidents;
  };

  [[nodiscard]] bool is_overdue() const;
  void withdraw_if_overdue();
  void forget_ended(double now);
  void write_own(Families& out) const;

  const Options options_;
  const double start_time_ = os::unix_time();
  mutable std::mutex mutex_;
  std::optional<Sample> newest_;
  os::Instant taken_;
  bool is_final_ = false;
  bool is_withdrawn_ = false;
  std::map<int, Books> books_;
  Recent recent_;
  energy::GapDetector spacing_;
  std::size_t most_gpus_seen_ = 0;
  double samples_ = 0;
  double dropped_accounts_ = 0;
  std::string programs_text_;
  std::shared_ptr<const std::string> metrics_, json_;
};

}  // namespace gwatt::fleet
