
#include "features/top/readers/shared_state.hpp"
#include "pipeline/sampler.hpp"

namespace gwatt::app {
namespace {

// A file's or a pipe's ticks from its start, with times that count from 0. A bad line ends them.
class TickCursor {
 public:
  TickCursor(SharedState& state, const ReadingOptions& options, bool is_immediate)
      : state_(state),
        sampler_(open_origin(options.source, state.warning_handler()),
                 {.normalizing = Normalizer::Options{options.interval, is_immediate}}) {}

  /// Reads the next tick, or finds the end. The state must not be locked.
  void read_on() {
    try {
      upcoming_ = sampler_.next();
    } catch (const Error& error) {
      upcoming_.reset();
      const std::lock_guard lock(state_.mutex);
      state_.fail(error);
    }
    if (upcoming_ && !start_) start_ = upcoming_->time;
    if (upcoming_) upcoming_->time -= start_.value_or(0);
  }

  /// Null at the end.
  [[nodiscard]] const Tick* upcoming() const { return upcoming_ ? &*upcoming_ : nullptr; }

  /// Of the tick that was taken last; below 0 before the first.
  [[nodiscard]] double position() const { return position_; }

  /// Takes the upcoming tick, without reading on.
  Tick take() {
    Tick tick = std::exchange(upcoming_, {}).value_or(Tick());
    position_ = tick.time;
    has_seconds_ = tick.clock.has_seconds;
    // A recording has a notice once, however long the notice holds.
    if (!tick.snapshot.gpus.empty()) {
      notices_ = tick.snapshot.notices;
    } else if (notices_.empty() || !tick.snapshot.notices.empty()) {
      notices_ = {sampler_.origin().why_no_gpu(tick.snapshot)};
    }
    return tick;
  }

  Tick take_and_read_on() {
    Tick tick = take();
    read_on();
    return tick;
  }

  [[nodiscard]] std::vector<std::string> notices() const {
    std::vector<std::string> all = notices_;
    if (!has_seconds_)
      all.emplace_back("This log has no times, and so no energy. --interval gives its pace");
    return all;
  }

 private:
  SharedState& state_;
  Sampler sampler_;
  std::optional<Tick> upcoming_;
  std::optional<double> start_;
  double position_ = -1;
  bool has_seconds_ = true;
  std::vector<std::string> notices_;
};

std::unique_ptr<TickCursor> open_cursor(SharedState& state, const ReadingOptions& options,
                                        bool is_immediate = false) {
  auto cursor = std::make_unique<TickCursor>(state, options, is_immediate);
  cursor->read_on();
  return cursor;
}

class FileReplay {
 public:
  FileReplay(SharedState& state, const ReadingOptions& options)
      : state_(state),
        options_(options),
        cursor_(open_cursor(state, options)),
        lock_(state.mutex) {}

  void run() {
    const Playback& playback = state_.playback;
    if (cursor_->upcoming() == nullptr) return;
    step();
    while (!state_.should_stop) {
      const Tick* const upcoming = cursor_->upcoming();
      if (playback.seek_target) {
        seek();
      } else if (playback.paused || upcoming == nullptr) {
        state_.changed.wait(lock_);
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

  void play_when_due(const Tick& upcoming) {
    // A gap in the file takes at most a second to play.
    const double seconds = upcoming.time - cursor_->position();
    const os::Instant due =
        shown_at_ + os::from_seconds(std::min(seconds, upcoming.follows_gap ? 1.0 : 1e6) /
                                     state_.playback.speed);
    if (os::Clock::now() < due) {
      state_.changed.wait_until(lock_, due);
      return;
    }
    step();
    shown_at_ = std::max(due, os::Clock::now() - 100ms);
  }

  void step() {
    Tick tick = unlocked([&] { return cursor_->take_and_read_on(); });
    note_position();
    state_.show(std::move(tick), cursor_->notices());
  }

  void note_position() {
    state_.playback.position = cursor_->position();
    state_.playback.ended = cursor_->upcoming() == nullptr;
    shown_at_ = os::Clock::now();
  }

  // Charts and energies need all earlier ticks, so a seek backwards reads the file from its start.
  void seek() {
    std::optional<double>& seek_target = state_.playback.seek_target;
    MachineHistory history = state_.history;
    // However far apart the readings are, a step forwards reaches the next.
    bool must_move = seek_target > cursor_->position();
    double overshoot = 0;
    while (seek_target && !state_.should_stop) {
      const Tick* const upcoming = cursor_->upcoming();
      if (*seek_target < cursor_->position() - overshoot) {
        cursor_ = unlocked([&] { return open_cursor(state_, options_); });
        history = MachineHistory();
        must_move = true;
      } else if (upcoming != nullptr &&
                 (std::exchange(must_move, false) || upcoming->time <= *seek_target)) {
        overshoot = 1.001 * std::max(upcoming->time - *seek_target, 0.0);
        unlocked([&] { return history.add(cursor_->take_and_read_on()), true; });
      } else {
        seek_target.reset();
      }
    }
    state_.history = std::move(history);
    note_position();
    state_.set_notices(cursor_->notices());
  }

  SharedState& state_;
  const ReadingOptions& options_;
  std::unique_ptr<TickCursor> cursor_;
  std::unique_lock<std::mutex> lock_;
  os::Instant shown_at_;
};

bool should_stop(SharedState& state) {
  const std::lock_guard lock(state.mutex);
  return state.should_stop;
}

}  // namespace

void replay_file(SharedState& state, const ReadingOptions& options) {
  FileReplay(state, options).run();
}

void measure_file(SharedState& state, const ReadingOptions& options) {
  const std::unique_ptr<TickCursor> cursor = open_cursor(state, options);
  while (cursor->upcoming() != nullptr && !should_stop(state)) cursor->take_and_read_on();
  const std::lock_guard lock(state.mutex);
  state.playback.length = std::max(cursor->position(), 0.0);
}

void follow_pipe(SharedState& state, const ReadingOptions& options) {
  energy::GapDetector arrivals;
  for (const auto cursor = open_cursor(state, options, true); cursor->upcoming() != nullptr;
       cursor->read_on()) {
    Tick tick = cursor->take();
    const std::lock_guard lock(state.mutex);
    if (state.should_stop) return;
    const os::Instant now = os::Clock::now();
    const double waited = state.history.is_empty() ? 0 : os::to_seconds(now - state.read_at);
    arrivals.add(waited);
    if (waited > 0)
      state.overdue_at =
          now + os::from_seconds(4 * std::max(arrivals.usual(), tick.usual_step)) + max_lateness;
    state.show(std::move(tick), cursor->notices());
  }
  const std::lock_guard lock(state.mutex);
  state.playback.ended = true;
  state.overdue_at.reset();
}

}  // namespace gwatt::app
