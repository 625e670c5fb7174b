#include "lib/metrics/publisher.hpp"

#include <pthread.h>

#include <cerrno>

#include "lib/metrics/launch.hpp"
#include "lib/metrics/sections.hpp"
#include "lib/metrics/worker_file_reader.hpp"
#include "lib/os/environment.hpp"

namespace gwatt::metrics {

namespace {

// Preserves errno and disables thread cancellation. An increment may have to open a file, and the
// program does not expect an increment to change errno or to be a cancellation point.
class ErrnoAndCancelGuard : NonCopyable {
 public:
  ErrnoAndCancelGuard() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  ~ErrnoAndCancelGuard() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace

template <class Write>
void MetricsPublisher::attempt(const Write& write) {
  if (!problem_.empty()) return;
  const ErrnoAndCancelGuard guard;
  try {
    write();
  } catch (const std::exception& error) {
    const bool is_file_error = dynamic_cast<const BadFile*>(&error) != nullptr;
    problem_ = "cannot share metrics in " + runtime_path() + ": " +
               (is_file_error ? "the job's place there " : "") + error.what() +
               ". GWATT_RUNTIME_DIR names another directory";
    if (membership_) membership_->report_unshared();
  }
}

void MetricsPublisher::start() {
  if (std::exchange(started_, true)) return;
  if (!os::get_env_flag("GWATT_SHARE_METRICS").value_or(true)) {
    problem_ = "GWATT_SHARE_METRICS switches sharing off";
    return;
  }
  attempt([&] {
    membership_ = JobMembership(membership_ ? &*membership_ : nullptr);
    worker_slot_ = membership_->claim_worker_slot();
  });
}

void MetricsPublisher::share(MetricSeries& series) {
  if (has_handled(series)) return;
  start();
  series.shared_gauge = nullptr;
  Metric& metric = *series.metric;
  // A replaced metric is not written again, since it would take its name back.
  if (worker_slot_ && !metric.is_replaced) {
    attempt([&, &writer = worker_slot_->writer] {
      if (metric.shared_in != generation_) {
        metric.number_in_file = writer.add_metric(metric.definition);
        metric.shared_in = generation_;
      }
      std::vector<Word64> words;
      if (series.kind == MetricKind::string_gauge) {
        words.resize(text_words);
        store_text(words.data(), series.text);
      } else if (!is_cumulative(series.kind)) {
        words.push_back(series.gauge);
      }
      const SeriesRecordHeader head{metric.number_in_file, series.slot,
                                    series.is_overflow ? 1U : 0U};
      series.shared_gauge = writer.add_series(head, series.values, words);
    });
  }
  series.shared_in = generation_.load();
}

Word64* MetricsPublisher::new_page(SlotIndex page) {
  start();
  Word64* words = nullptr;
  if (worker_slot_) attempt([&, &writer = worker_slot_->writer] { words = writer.add_page(page); });
  return words;
}

bool MetricsPublisher::mark_section(std::string_view name, bool begins) {
  start();
  if (!membership_) return false;
  const ErrnoAndCancelGuard guard;
  if (!process_) process_ = own_process_id();
  return write_section_edge(membership_->job_path(), *process_, name, begins);
}

std::string MetricsPublisher::problem() const {
  if (!problem_.empty() || !worker_slot_ || !worker_slot_->writer.is_deleted()) return problem_;
  return "this process's file in " + runtime_path() + " was deleted";
}

void MetricsPublisher::after_fork_in_child() {
  if (worker_slot_) worker_slot_->lock.forget();
  worker_slot_.reset();
  process_.reset();
  ++generation_;
  started_ = false;
  problem_.clear();
}

// The worker slot is not released, since other threads may still be counting.
void MetricsPublisher::at_exit() {
  const ErrnoAndCancelGuard guard;
  started_ = true;
  if (membership_) membership_->leave();
}

}  // namespace gwatt::metrics
