// Publishes this process's metrics in its job's shared files.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "lib/metrics/membership.hpp"
#include "lib/metrics/metric.hpp"

namespace gwatt::metrics {

/// Puts series and pages into the worker's file. After the first failure, what is shared stays
/// shared and all that follows is private. REQUIRES: the registry's mutex is held.
class MetricsPublisher {
 public:
  /// Joins the job and claims a worker slot, unless that has been tried already.
  void start();

  /// Publishes a series unless it is shared already. A gauge is published with its current value.
  void share(MetricSeries& series);

  /// Returns a page in the worker's file, or null if the page must be private.
  Word64* new_page(SlotIndex page);

  /// See write_section_edge.
  bool mark_section(std::string_view name, bool begins);

  /// Returns whether `share` has seen the series in this process. The mutex need not be held.
  [[nodiscard]] bool has_handled(const MetricSeries& series) const {
    return series.shared_in.load(std::memory_order_acquire) ==
           generation_.load(std::memory_order_relaxed);
  }

  /// Returns an empty name if the process has joined no job.
  [[nodiscard]] std::string job_name() const { return membership_ ? membership_->job_name() : ""; }

  /// Returns why not everything is shared, or an empty string if it is.
  [[nodiscard]] std::string problem() const;

  /// The child stays in its parent's job, and claims its own worker slot when it first writes.
  void after_fork_in_child();

  void at_exit();

 private:
  template <class Write>
  void attempt(const Write& write);

  std::atomic<ForkGeneration> generation_ = 1;
  bool started_ = false;
  std::optional<JobMembership> membership_;
  std::optional<JobMembership::WorkerSlot> worker_slot_;
  std::optional<ProcessId> process_;  ///< This caches `own_process_id`.
  std::string problem_;
};

}  // namespace gwatt::metrics
