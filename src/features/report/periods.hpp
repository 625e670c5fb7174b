// Which times a summary covers, and how much of that each sample stands for.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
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

  /// Ends the latest by this time.
  void close(double time) {
    if (!periods_.empty()) periods_.back().end = std::min(periods_.back().end, time);
  }

  [[nodiscard]] double end() const { return periods_.empty() ? 0 : periods_.back().end; }

  [[nodiscard]] bool include(double time) const {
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
  double seconds = 0;  ///< Of the periods, that are nearer to this sample than to another.
  bool is_inside = false;
  bool follows_a_gap = false;

  [[nodiscard]] bool counts() const { return is_inside || seconds > 0; }
};

/// Holds each sample back until the next tells what it stands for. A gap belongs to neither.
template <class Sample>
class TimeWeighter {
 public:
  /// `use` takes the sample before, and its SampleWeight, if that counts.
  template <class Use>
  void add(Sample sample, double time, bool is_gap, const Periods& periods, const Use& use) {
    const double border = held_ && !is_gap ? (time_ + time) / 2 : time;
    finish(is_gap ? time_ : border, periods, use);
    held_ = std::move(sample);
    time_ = time;
    from_ = border;
    follows_a_gap_ = is_gap;
  }

  template <class Use>
  void finish(double until, const Periods& periods, const Use& use) {
    if (!held_) return;
    const SampleWeight weight{time_, periods.overlap(from_, until), periods.include(time_),
                              follows_a_gap_};
    if (weight.counts()) use(*held_, weight);
    held_.reset();
  }

  [[nodiscard]] double earliest_time_needed() const { return from_; }

 private:
  std::optional<Sample> held_;
  double time_ = 0;
  double from_ = 0;
  bool follows_a_gap_ = false;
};

}  // namespace gwatt::app
