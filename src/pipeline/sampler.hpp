// The one loop that takes ticks from an origin, stamps them, and hands them to a sink.
#pragma once

#include <exception>
#include <memory>
#include <thread>

#include "lib/model/query.hpp"
#include "pipeline/normalizer.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct ReadingPlan {
  Query query = Query::everything();
  os::Duration interval = std::chrono::seconds(1);  ///< This is the time from the previous reading.
};

/// Says when a live origin is read, and for what. This one keeps to a steady grid.
class Schedule {
 public:
  using Sleep = void (*)(os::Instant until);

  explicit Schedule(Sleep sleep = [](os::Instant until) { std::this_thread::sleep_until(until); })
      : sleep_(sleep) {}
  virtual ~Schedule() = default;

  /// Blocks until the next reading is due, and may change its plan. Returning false ends the
  /// sampling.
  virtual bool wait(ReadingPlan& plan) {
    const os::Instant now = os::Clock::now();
    due_ = due_ ? os::next_tick(*due_, plan.interval, now) : now;
    if (*due_ > now) sleep_(*due_);
    return true;
  }

 private:
  Sleep sleep_;
  std::optional<os::Instant> due_;
};

/// A Sampler is for one thread at a time. Its functions throw what the origin and the sink do.
class Sampler : private Sink, NonCopyable {
 public:
  struct Options {
    ReadingPlan plan = {};
    /// Without these options, a file's ticks come unstamped and as they were written, for copying.
    std::optional<Normalizer::Options> normalizing = Normalizer::Options();
    bool has_steady_dates = false;  ///< See LiveClock::redate.
    bool warns = false;             ///< See Origin::explain.
  };

  Sampler(std::unique_ptr<Origin> origin, Options options);

  /// Goes on until the origin ends, the sink is done, or the schedule says so.
  void run(Sink& sink, Schedule& schedule);
  void run(Sink& sink) {
    Schedule steady;
    run(sink, steady);
  }

  /// Returns one tick without waiting for a schedule, or nothing at the origin's end.
  std::optional<Tick> next();

  [[nodiscard]] Origin& origin() const { return *origin_; }
  [[nodiscard]] const LiveClock& clock() const { return clock_; }

 private:
  void add(Tick tick) override { ready_.push_back(std::move(tick)); }

  std::unique_ptr<Origin> origin_;
  Options options_;
  LiveClock clock_;
  Normalizer normalizer_;
  std::deque<Tick> ready_;
  bool has_ended_ = false;
  /// The origin's failure is thrown after the ticks that came before it.
  std::exception_ptr failure_;
};

}  // namespace gwatt::app
