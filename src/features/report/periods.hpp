// Tracks which times a summary covers, and how many of those seconds each sample stands for.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <optional>

namespace gwatt::app {

struct Period {
  double begin = 0;
  double end = HUGE_VAL;
};

/// The recent and present periods, in their order.
class Periods {
 public:
  void open(Period period) { periods_.push_back(period); }

  /// Ends the latest period at this time, unless it ends earlier.
  void close(double time) {
    if (!periods_.empty()) periods_.back().end = std::min(periods_.back().end, time);
  }

  [[nodiscard]] double end() const { return periods_.empty() ? 0 : periods_.back().end; }

  [[nodiscard]] bool contains_time(double time) const {
    return std::ranges::any_of(
        periods_, [&](const Period& period) { return time >= period.begin && time <= period.end; });
  }

  [[nodiscard]] double overlap(double from, double to) const {
    double seconds = 0;
    for (const Period& period : periods_) {
      seconds += std::max(std::min(to, period.end) - std::max(from, period.begin), 0.0);
    }
    return seconds;
  }

  void forget_before(double time) {
    while (periods_.size() > 1 && periods_.front().end < time) periods_.pop_front();
  }

 private:
  std::deque<Period> periods_;
};

struct SampleWeight {
  double time = 0;
  /// Counts the seconds of the periods that are nearer to this sample than to any other.
  double seconds = 0;
  bool is_inside = false;
  bool follows_gap = false;

  [[nodiscard]] bool counts() const { return is_inside || seconds > 0; }
};

/// Holds each sample back until the next one shows how much time it stands for. A gap counts for
/// neither sample.
template <class Sample>
class TimeWeighter {
 public:
  /// `use` receives each sample whose weight counts.
  explicit TimeWeighter(std::function<void(const Sample&, const SampleWeight&)> use)
      : use_(std::move(use)) {}

  void add(Sample sample, double time, bool is_gap, const Periods& periods) {
    const double border = held_ && !is_gap ? (time_ + time) / 2 : time;
    finish(is_gap ? time_ : border, periods);
    held_ = std::move(sample);
    time_ = time;
    from_ = border;
    follows_gap_ = is_gap;
  }

  void finish(double until, const Periods& periods) {
    if (!held_) return;
    const SampleWeight weight{time_, periods.overlap(from_, until), periods.contains_time(time_),
                              follows_gap_};
    if (weight.counts()) use_(*held_, weight);
    held_.reset();
  }

  [[nodiscard]] double earliest_time_needed() const { return from_; }

 private:
  std::function<void(const Sample&, const SampleWeight&)> use_;
  std::optional<Sample> held_;
  double time_ = 0, from_ = 0;
  bool follows_gap_ = false;
};

}  // namespace gwatt::app
