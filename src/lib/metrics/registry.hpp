#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lib/metrics/lanes.hpp"
#include "lib/metrics/metric.hpp"
#include "lib/metrics/sharing.hpp"
#include "lib/model/error.hpp"

namespace gwatt::metrics {

/// A metric that is still open has the name, and another shape.
struct NameTaken : Error {
  explicit NameTaken(const std::string& message) : Error(Failure::usage, message) {}
};

struct Histogram {
  double min = DBL_MAX;
  double max = -DBL_MAX;
  double sum = 0;
  double sum_squares = 0;
  std::vector<Word> counts;  ///< As TensorFlow has them: a sample on an edge counts above it.
};

/// The metrics of this process, and everything about them that takes the lock. It calls none of
/// the program's code, and starts no thread.
class Registry {
 public:
  /// Never destroyed, so that the program's own destructors may count.
  static Registry& instance();

  /// An equal definition shares the metric. Throws NameTaken or Error.
  Metric& open(Definition definition);
  void close(Metric& metric);

  /// Makes the program read the series as new. What is exported goes on.
  void restart(Series& series);

  /// The overflow series if there is no room for another.
  Series& add_series(Metric& metric, LabelValues values);

  /// Gives the calling thread its pages for a series, and calls `update` with its lane.
  template <class Update>
  void update_slowly(Series& series, const Update& update) {
    const std::lock_guard lock(mutex_);
    update(prepare_lane(series));
  }

  [[nodiscard]] bool has_shared(const Series& gauge) const { return sharing_.has_handled(gauge); }
  void share_gauge(Series& gauge);
  void set_text(Series& gauge, std::string_view text);

  std::string text_of(const Series& gauge);
  Word total_of(const Series& counter);
  Histogram histogram_of(const Series& sampler);

  /// By exported name, without those that were replaced.
  std::vector<const Metric*> current_metrics();

  /// Calls `read` with the pages, while no series is added and no text is set.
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

  /// Tells `gwatt run` that a section begins or ends now. False if it is not listening.
  bool mark_section(std::string_view name, bool begins);

  static void at_exit();

 private:
  Registry();

  Series* new_series(Metric& metric, std::size_t bytes);
  Series& use_overflow(Metric& metric);
  void list_series(Series& series);
  PageTable prepare_lane(const Series& series);
  void share_series_on(Slot page);
  [[nodiscard]] std::vector<Word> raw_counts(const Series& series) const;

  std::mutex mutex_;
  std::deque<Metric> metrics_;
  std::map<std::string, Metric*> by_name_;  ///< Under each of the names that it takes in the text.
  std::deque<Series> series_;
  std::vector<Series*> by_slot_;
  Slot next_slot_ = 0;
  std::size_t bytes_used_ = 0;
  Lanes lanes_;
  Pages pages_;
  Sharing sharing_;
  std::unordered_map<const Series*, std::vector<Word>> counts_at_restart_;
};

}  // namespace gwatt::metrics
