#include "lib/metrics/sharing.hpp"

#include <pthread.h>

#include <cerrno>

#include "lib/metrics/launch.hpp"
#include "lib/metrics/seat_reader.hpp"
#include "lib/metrics/sections.hpp"
#include "lib/os/environment.hpp"

namespace gwatt::metrics {

namespace {

// A plain increment may come to open a file. The program expects that neither to change errno nor
// to let its thread be cancelled.
class Unnoticed {
 public:
  Unnoticed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  Unnoticed(const Unnoticed&) = delete;
  Unnoticed& operator=(const Unnoticed&) = delete;
  ~Unnoticed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace

template <class Write>
void Sharing::attempt(const Write& write) {
  if (!problem_.empty()) return;
  const Unnoticed unnoticed;
  try {
    write();
  } catch (const std::exception& error) {
    const bool is_about_a_file = dynamic_cast<const BadFile*>(&error) != nullptr;
    problem_ = "cannot share metrics in " + runtime_path() + ": " +
               (is_about_a_file ? "the job's place there " : "") + error.what() +
               ". GWATT_RUNTIME_DIR names another directory";
    if (membership_) membership_->report_unshared();
  }
}

void Sharing::start() {
  if (std::exchange(started_, true)) return;
  if (!os::switch_variable("GWATT_SHARE_METRICS").value_or(true)) {
    problem_ = "GWATT_SHARE_METRICS switches sharing off";
    return;
  }
  attempt([&] {
    membership_ = Membership(membership_ ? &*membership_ : nullptr);
    seat_ = membership_->take_seat();
  });
}

void Sharing::share(Series& series) {
  if (has_handled(series)) return;
  start();
  series.shared_gauge = nullptr;
  Metric& metric = *series.metric;
  // Written again, a replaced metric would take its name back.
  if (seat_ && !metric.is_replaced) {
    attempt([&, &writer = seat_->writer] {
      if (metric.shared_in != generation_) {
        metric.number_in_file = writer.add_metric(metric.definition);
        metric.shared_in = generation_;
      }
      std::vector<Word> words;
      if (series.kind == Kind::string_gauge) {
        words.resize(text_words);
        store_text(words.data(), series.text);
      } else if (!adds_up(series.kind)) {
        words.push_back(series.gauge);
      }
      const SeriesHead head{metric.number_in_file, series.slot, series.is_overflow ? 1U : 0U};
      series.shared_gauge = writer.add_series(head, series.values, words);
    });
  }
  series.shared_in = generation_.load();
}

Word* Sharing::new_page(Slot page) {
  start();
  Word* words = nullptr;
  if (seat_) attempt([&, &writer = seat_->writer] { words = writer.add_page(page); });
  return words;
}

bool Sharing::mark_section(std::string_view name, bool begins) {
  start();
  if (!membership_) return false;
  const Unnoticed unnoticed;
  if (!process_) process_ = own_process_id();
  return write_section_edge(membership_->job_path(), *process_, name, begins);
}

std::string Sharing::problem() const {
  if (!problem_.empty() || !seat_ || !seat_->writer.is_deleted()) return problem_;
  return "this process's file in " + runtime_path() + " was deleted";
}

std::string Sharing::job_name() const { return membership_ ? membership_->job_name() : ""; }

void Sharing::after_fork_in_child() {
  if (seat_) seat_->lock.forget();
  seat_.reset();
  process_.reset();
  ++generation_;
  started_ = false;
  problem_.clear();
}

// The seat is kept to the very end: other threads may still be counting.
void Sharing::at_exit() {
  const Unnoticed unnoticed;
  started_ = true;
  if (membership_) membership_->leave();
}

}  // namespace gwatt::metrics
