#include "features/top/readers/checkpoints.hpp"
#include "features/top/readers/shared_state.hpp"
#include "pipeline/sampler.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

// A file's or a pipe's ticks, with times that count from its start. A bad line ends them.
class TickCursor {
 public:
  /// `start` is the time of the file's first tick, if reading begins after that.
  TickCursor(SharedState& state, const ReadingOptions& options, bool is_immediate,
             std::optional<double> start = {})
      : state_(state),
        sampler_(open_origin(options.source, state.warning_handler()),
                 {.normalizing = Normalizer::Options{options.interval, is_immediate}}),
        start_(start) {}

  /// Reads the next tick, or finds the end. The state must not be locked.
  void read_on() {
    try {
      upcoming_ = sampler_.next();
    } catch (const Error& error) {
      upcoming_.reset();
      const std::lock_guard lock(state_.mutex);
      if (state_.playback.has_history) throw;  // The live screen goes on.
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

  /// Passes over the ticks up to that position, at which `notices` held.
  void skip_to(double position, std::vector<std::string> notices) {
    while (upcoming_ && upcoming_->time <= position) take_and_read_on();
    if (!notices.empty()) notices_ = std::move(notices);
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
  /// REQUIRES: `lock` holds the state's mutex.
  FileReplay(SharedState& state, const ReadingOptions& options, std::unique_lock<std::mutex>& lock)
      : state_(state), options_(options), lock_(lock) {}

  void run_from_start() {
    cursor_ = unlocked([&] { return open_cursor(state_, options_); });
    if (cursor_->upcoming() == nullptr) return;
    step();
    run();
  }

  /// REQUIRES: there is a cursor, or else an index and a seek.
  void run() {
    const Playback& playback = state_.playback;
    while (!is_over()) {
      const Tick* const upcoming = cursor_ ? cursor_->upcoming() : nullptr;
      if (playback.seek_target) {
        seek();
      } else if (!playback.paused && upcoming == nullptr && state_.present) {
        return_to_present(state_);
      } else if (playback.paused || upcoming == nullptr) {
        state_.changed.wait(lock_);
        shown_at_ = os::Clock::now();
      } else {
        play_when_due(*upcoming);
      }
    }
  }

 private:
  // A seek reads this far to keep the energies. Beyond that, it begins anew a chart's length early.
  static constexpr double max_seconds_read = 3600, seconds_of_charts = 600;

  [[nodiscard]] bool is_over() const { return state_.should_stop || state_.visit != visit_; }

  template <class Work>
  std::invoke_result_t<Work> unlocked(const Work& work) {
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
    if (is_over()) return;
    note_position();
    state_.show(std::move(tick), notices());
    keep_checkpoint(state_.history);
  }

  void keep_checkpoint(const MachineHistory& history) {
    if (checkpoints_.is_due(cursor_->position()))
      checkpoints_.add({history, counted_from_, cursor_->notices()});
  }

  [[nodiscard]] std::vector<std::string> notices() const {
    std::vector<std::string> all = cursor_->notices();
    if (counted_from_ > 0 && state_.index)
      all.push_back("Energies count from " + local_time(state_.index->first + counted_from_));
    return all;
  }

  void note_position() {
    state_.playback.position = cursor_->position();
    state_.playback.ended = cursor_->upcoming() == nullptr;
    shown_at_ = os::Clock::now();
  }

  void open_at(const TimeIndex& index, double position, const std::vector<std::string>& notices) {
    cursor_ = unlocked([&] {
      ReadingOptions options = options_;
      options.source = index.from(index.first + position);
      auto cursor = std::make_unique<TickCursor>(state_, options, false, index.first);
      cursor->read_on();
      cursor->skip_to(position, notices);
      return cursor;
    });
  }

  // Puts the cursor before the target, and returns the history up to there. Charts and energies
  // need the earlier ticks, so without an index the file is read from its start.
  MachineHistory start_before(double target) {
    const std::optional<TimeIndex> index = state_.index;
    const Checkpoint* const near = checkpoints_.before(target);
    if (index && near != nullptr && target - near->history.newest().time <= max_seconds_read) {
      open_at(*index, near->history.newest().time, near->notices);
      counted_from_ = near->counted_from;
      return near->history;
    }
    if (!index || target <= max_seconds_read) {
      cursor_ = unlocked([&] { return open_cursor(state_, options_); });
      counted_from_ = 0;
      return MachineHistory();
    }
    open_at(*index, target - seconds_of_charts, {});
    // If the target is in a gap, the last tick before the gap is shown.
    const Tick* const upcoming = cursor_->upcoming();
    if ((upcoming == nullptr || upcoming->time > target) && cursor_->position() >= 0)
      open_at(*index, cursor_->position() - seconds_of_charts, {});
    counted_from_ = cursor_->upcoming() != nullptr ? cursor_->upcoming()->time : target;
    return MachineHistory();
  }

  void seek() {
    std::optional<double>& seek_target = state_.playback.seek_target;
    MachineHistory history = state_.history;
    // However far apart the readings are, a step forwards reaches the next.
    bool must_move = cursor_ && seek_target > cursor_->position();
    double overshoot = 0;
    std::optional<double> started_for;
    while (seek_target && !is_over()) {
      const double target = *seek_target;
      if (started_for != target) started_for.reset();
      const Tick* const upcoming = cursor_ ? cursor_->upcoming() : nullptr;
      const bool is_behind = !cursor_ || target < cursor_->position() - overshoot;
      const bool is_far =
          state_.index && upcoming != nullptr && target - upcoming->time > max_seconds_read;
      if ((is_behind || is_far) && std::exchange(started_for, target) != target) {
        history = start_before(target);
        must_move = history.is_empty();
      } else if (upcoming != nullptr &&
                 (std::exchange(must_move, false) || upcoming->time <= target)) {
        overshoot = 1.001 * std::max(upcoming->time - target, 0.0);
        unlocked([&] {
          history.add(cursor_->take_and_read_on());
          return keep_checkpoint(history), true;
        });
      } else {
        seek_target.reset();
      }
    }
    if (is_over()) return;
    state_.history = std::move(history);
    note_position();
    state_.set_notices(notices());
  }

  SharedState& state_;
  const ReadingOptions& options_;
  std::unique_lock<std::mutex>& lock_;
  std::uint64_t visit_ = state_.visit;
  std::unique_ptr<TickCursor> cursor_;
  Checkpoints checkpoints_;
  double counted_from_ = 0;
  os::Instant shown_at_;
};

bool should_stop(SharedState& state) {
  const std::lock_guard lock(state.mutex);
  return state.should_stop;
}

}  // namespace

void replay_file(SharedState& state, const ReadingOptions& options) {
  std::unique_lock lock(state.mutex);
  FileReplay(state, options, lock).run_from_start();
}

void replay_history(SharedState& state, const ReadingOptions& options) {
  std::unique_lock lock(state.mutex);
  while (true) {
    // A screen whose first reading has failed ends once its threads have.
    const auto has_ended = [&] { return state.should_stop || (state.failure && state.is_empty()); };
    state.changed.wait(lock, [&] { return state.present || has_ended(); });
    if (has_ended()) return;
    try {
      FileReplay(state, options, lock).run();
    } catch (const Error& error) {
      if (!lock) lock.lock();
      return_to_present(state);
      state.warnings = {error.what()};
    }
  }
}

void measure_file(SharedState& state, const ReadingOptions& options) {
  if (std::optional<TimeIndex> index = TimeIndex::of(options.source)) {
    const std::lock_guard lock(state.mutex);
    state.playback.length = index->last - index->first;
    state.index = std::move(index);
    return;
  }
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
