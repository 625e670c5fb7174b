// The registry of this process's metrics and series.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lib/metrics/metric.hpp"
#include "lib/metrics/page_table_pool.hpp"
#include "lib/metrics/publisher.hpp"
#include "lib/model/error.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::metrics {

/// Reads the clock behind the library's timers. Each reading is rounded down, rather than the
/// difference of two, so that short spans add up to the right sum.
inline std::int64_t microseconds() {
  return std::chrono::floor<std::chrono::microseconds>(os::Clock::now().time_since_epoch()).count();
}

/// This is written only in a forked child, while it has one thread.
inline std::int64_t time_of_fork = 0;

/// The result leaves out the time before a fork, which the parent counts.
inline std::int64_t microseconds_since(std::int64_t start) {
  return microseconds() - std::max(start, time_of_fork);
}

/// Thrown when an open metric has the same name and a different shape.
struct NameTaken : Error {
  explicit NameTaken(const std::string& message) : Error(Failure::usage, message) {}
};

struct HistogramValue {
  double min = DBL_MAX;
  double max = -DBL_MAX;
  double sum = 0;
  double sum_squares = 0;
  /// As in TensorFlow, a sample on an edge counts in the bucket above it.
  std::vector<Word64> counts;
};

/// Owns the metrics of this process, and performs every operation on them that needs the mutex. It
/// calls none of the program's code, and starts no thread.
class Registry {
 public:
  /// The registry is never destroyed, so that the program's own destructors can still update
  /// metrics.
  static Registry& instance();

  /// Creates a metric, or returns the existing one with an equal definition. Throws NameTaken or
  /// Error.
  Metric& open(MetricDefinition definition);
  void close(Metric& metric);

  /// Resets the value that the program reads from the series. The exported value is not reset.
  void restart(MetricSeries& series);

  /// Returns the overflow series if there is no room for another series.
  MetricSeries& add_series(Metric& metric, LabelValues values);

  /// Allocates the calling thread's pages for a series, and calls `update` with its page table.
  template <class Update>
  void update_slowly(MetricSeries& series, const Update& update) {
    const std::lock_guard lock(mutex_);
    update(prepare_thread_pages(series));
  }

  [[nodiscard]] bool has_shared(const MetricSeries& gauge) const {
    return publisher_.has_handled(gauge);
  }
  void share_gauge(MetricSeries& gauge);
  void set_text(MetricSeries& gauge, std::string_view text);

  std::string text_of(const MetricSeries& gauge);
  Word64 total_of(const MetricSeries& counter);
  HistogramValue histogram_of(const MetricSeries& sampler);

  /// Returns the metrics that have not been replaced, sorted by exported name.
  std::vector<const Metric*> current_metrics();

  /// Calls `read` with the pages and the mutex held, so that no series is added and no text is set
  /// meanwhile.
  template <class Read>
  auto read_pages(const Read& read) {
    const std::lock_guard lock(mutex_);
    return read(std::as_const(pages_));
  }

  struct SharingState {
    std::string job;
    std::string problem;
  };
  SharingState sharing_state();

  /// Tells `gwatt run` that a section begins or ends now. Returns false if it is not listening.
  bool mark_section(std::string_view name, bool begins);

  static void at_exit();

 private:
  Registry();

  MetricSeries* new_series(Metric& metric, std::size_t bytes);
  MetricSeries& use_overflow(Metric& metric);
  void list_series(MetricSeries& series);
  PageTable prepare_thread_pages(const MetricSeries& series);
  void share_series_on(SlotIndex page);
  [[nodiscard]] std::vector<Word64> raw_counts(const MetricSeries& series) const;

  std::mutex mutex_;
  std::deque<Metric> metrics_;
  /// A metric is listed under each of its `exported_series_names`.
  std::map<std::string, Metric*> by_name_;
  std::deque<MetricSeries> series_;
  std::vector<MetricSeries*> by_slot_;
  SlotIndex next_slot_ = 0;
  std::size_t bytes_used_ = 0;
  PageTablePool page_tables_;
  PageCopies pages_;
  MetricsPublisher publisher_;
  std::unordered_map<const MetricSeries*, std::vector<Word64>> counts_at_restart_;
};

/// Passes this process's metrics, as Prometheus text, to `write` in pieces of whole lines. No lock
/// is held while `write` runs. Returns false as soon as `write` does.
bool write_process_metrics(const std::function<bool(std::string_view)>& write);

}  // namespace gwatt::metrics
