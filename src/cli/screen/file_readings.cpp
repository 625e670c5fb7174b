#include <deque>

#include "analysis/retimer.hpp"
#include "cli/screen/stage.hpp"
#include "lib/energy/gap_detector.hpp"
#include "lib/model/error.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;
using analysis::Reading;

constexpr std::string_view no_clock =
    "This log has no times, and so no energy. --interval gives its pace";

// A recording has a notice once, however long it holds.
void keep_notices(const Feed& feed, const Snapshot& snapshot, std::vector<std::string>& notices) {
  if (!snapshot.gpus.empty()) {
    notices = snapshot.notices;
  } else if (notices.empty() || !snapshot.notices.empty()) {
    notices = {feed.why_no_gpu(snapshot)};
  }
}

// A file's readings from its start, with times that count from 0. A bad line ends them.
class Cursor {
 public:
  Cursor(Stage& stage, const ReadingOptions& options)
      : stage_(stage),
        feed_(options.source, Query::everything(), stage.warner()),
        retimer_(options.interval,
                 [this](Snapshot snapshot, double time) { queue(std::move(snapshot), time); }) {
    fill();
  }

  /// Null at the end.
  [[nodiscard]] const Reading* upcoming() const {
    return ahead_.empty() ? nullptr : &ahead_.front();
  }
  /// Of the reading that was taken last; below 0 before the first.
  [[nodiscard]] double position() const { return position_; }

  /// It reads on, so the stage must not be locked.
  Reading take() {
    Reading reading = std::move(ahead_.front());
    ahead_.pop_front();
    position_ = reading.time;
    keep_notices(feed_, reading.snapshot, notices_);
    fill();
    return reading;
  }

  [[nodiscard]] std::vector<std::string> notices() const {
    std::vector<std::string> all = notices_;
    if (!retimer_.has_clock()) all.emplace_back(no_clock);
    return all;
  }

 private:
  void queue(Snapshot snapshot, double time) {
    if (!start_) start_ = time;
    const bool follows_gap = spacing_.add(time - *start_ - queued_until_);
    queued_until_ = time - *start_;
    ahead_.push_back({std::move(snapshot), queued_until_, follows_gap, retimer_.has_clock()});
  }

  void fill() {
    while (ahead_.empty() && !has_ended_) {
      std::optional<Snapshot> snapshot;
      try {
        snapshot = feed_.next();
      } catch (const Error& error) {
        const std::lock_guard lock(stage_.mutex);
        stage_.fail(error);
      }
      has_ended_ = !snapshot;
      snapshot ? retimer_.add(std::move(*snapshot)) : retimer_.finish();
    }
  }

  Stage& stage_;
  Feed feed_;
  analysis::Retimer retimer_;
  energy::GapDetector spacing_;
  std::deque<Reading> ahead_;
  std::optional<double> start_;
  double queued_until_ = 0;
  double position_ = -1;
  bool has_ended_ = false;
  std::vector<std::string> notices_;
};

class Replay {
 public:
  Replay(Stage& stage, const ReadingOptions& options)
      : stage_(stage),
        options_(options),
        cursor_(std::make_unique<Cursor>(stage, options)),
        lock_(stage.mutex) {}

  void run() {
    const views::screen::Playback& playback = stage_.playback;
    if (cursor_->upcoming() == nullptr) return;
    step();
    while (!stage_.should_stop) {
      const Reading* const upcoming = cursor_->upcoming();
      if (playback.sought) {
        seek();
      } else if (playback.paused || upcoming == nullptr) {
        stage_.changed.wait(lock_);
        shown_at_ = os::Clock::now();
      } else {
        play_when_due(*upcoming);
      }
    }
  }

 private:
  template <class Work>
  auto unlocked(const Work& work) {
    lock_.unlock();
    auto result = work();
    lock_.lock();
    return result;
  }

  void play_when_due(const Reading& upcoming) {
    // Nobody wants to sit through the night in which nothing was recorded.
    const double seconds = upcoming.time - cursor_->position();
    const os::Instant due =
        shown_at_ + os::from_seconds(std::min(seconds, upcoming.follows_gap ? 1.0 : 1e6) /
                                     stage_.playback.speed);
    if (os::Clock::now() < due) {
      stage_.changed.wait_until(lock_, due);
      return;
    }
    step();
    shown_at_ = std::max(due, os::Clock::now() - 100ms);
  }

  void step() {
    Reading reading = unlocked([&] { return cursor_->take(); });
    note_position();
    stage_.show(std::move(reading), cursor_->notices());
  }

  void note_position() {
    stage_.playback.position = cursor_->position();
    stage_.playback.ended = cursor_->upcoming() == nullptr;
    shown_at_ = os::Clock::now();
  }

  // Histories and energies need all that came before, so the way back leads through the start.
  void seek() {
    std::optional<double>& sought = stage_.playback.sought;
    analysis::Activity activity = stage_.activity;
    // However far apart the readings are, a step forwards reaches the next.
    bool must_move = sought > cursor_->position();
    double overshoot = 0;
    while (sought && !stage_.should_stop) {
      const Reading* const upcoming = cursor_->upcoming();
      if (*sought < cursor_->position() - overshoot) {
        cursor_ = unlocked([&] { return std::make_unique<Cursor>(stage_, options_); });
        activity = {};
        must_move = true;
      } else if (upcoming != nullptr &&
                 (std::exchange(must_move, false) || upcoming->time <= *sought)) {
        overshoot = 1.001 * std::max(upcoming->time - *sought, 0.0);
        unlocked([&] { return activity.add(cursor_->take()), true; });
      } else {
        sought.reset();
      }
    }
    stage_.activity = std::move(activity);
    note_position();
    stage_.announce(cursor_->notices());
  }

  Stage& stage_;
  const ReadingOptions& options_;
  std::unique_ptr<Cursor> cursor_;
  std::unique_lock<std::mutex> lock_;
  os::Instant shown_at_;
};

bool should_stop(Stage& stage) {
  const std::lock_guard lock(stage.mutex);
  return stage.should_stop;
}

}  // namespace

void replay_file(Stage& stage, const ReadingOptions& options) { Replay(stage, options).run(); }

void measure_file(Stage& stage, const ReadingOptions& options) {
  Cursor cursor(stage, options);
  while (cursor.upcoming() != nullptr && !should_stop(stage)) cursor.take();
  const std::lock_guard lock(stage.mutex);
  stage.playback.length = std::max(cursor.position(), 0.0);
}

// A Retimer looks ahead, which would keep a live pipe's newest readings waiting.
void follow_pipe(Stage& stage, const ReadingOptions& options) {
  Feed feed(options.source, Query::everything(), stage.warner());
  energy::GapDetector spacing;
  energy::GapDetector arrivals;
  std::vector<std::string> notices;
  std::optional<double> last_stamp;
  double time = 0;
  while (std::optional<Snapshot> snapshot = feed.next()) {
    keep_notices(feed, *snapshot, notices);
    const std::lock_guard lock(stage.mutex);
    if (stage.should_stop) return;
    const os::Instant now = os::Clock::now();
    const double waited = stage.activity.is_empty() ? 0 : os::to_seconds(now - stage.read_at);
    const std::optional<double> stamp = snapshot->time.number();
    const double step = stamp && last_stamp ? *stamp - *last_stamp : options.interval.value_or(1);
    last_stamp = stamp;
    time += std::max(step, 0.0);
    arrivals.add(waited);
    if (waited > 0)
      stage.overdue_at =
          now + os::from_seconds(4 * std::max(arrivals.usual(), spacing.usual())) + 3s;
    const bool has_clock = stamp || options.interval;
    if (!has_clock && std::ranges::count(notices, no_clock) == 0) notices.emplace_back(no_clock);
    stage.show({std::move(*snapshot), time, spacing.add(step), has_clock}, notices);
  }
  const std::lock_guard lock(stage.mutex);
  stage.playback.ended = true;
  stage.overdue_at.reset();
}

}  // namespace gwatt::cli
