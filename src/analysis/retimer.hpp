#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "lib/energy/gap_detector.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::analysis {

/// Gives a file's snapshots times that never go back. Those with one time, as in a log that has
/// only whole seconds, are spread up to the next. Repeats and strays are left out. Where the clock
/// itself has stepped back, time goes on from where it was.
class Retimer {
 public:
  using Use = std::function<void(Snapshot snapshot, double time)>;

  /// `interval` is for a file without times.
  Retimer(std::optional<double> interval, Use use) : interval_(interval), use_(std::move(use)) {}

  void add(Snapshot snapshot);
  void finish();

  /// Whether the times are the file's, rather than counted from 0.
  [[nodiscard]] bool has_dates() const { return has_dates_.value_or(true); }
  /// If not, a snapshot counts as one second.
  [[nodiscard]] bool has_clock() const { return has_dates() || interval_; }
  [[nodiscard]] bool went_back() const { return shift_ > 0; }
  [[nodiscard]] std::size_t left_out() const { return left_out_; }

 private:
  /// A snapshot's own time, and the sum of its power readings.
  using Print = std::pair<double, double>;

  void take_next();
  std::optional<double> time_of(const Snapshot& snapshot);
  [[nodiscard]] bool goes_on_from(double time) const;
  void release(double next_time);

  std::optional<double> interval_;
  Use use_;
  std::optional<bool> has_dates_;
  std::deque<Snapshot> ahead_;
  std::vector<Snapshot> held_;  ///< All have `time_`.
  std::size_t held_bytes_ = 0;  ///< Of all but the first.
  std::deque<Print> recent_;
  double time_ = 0;
  double shift_ = 0;
  std::size_t left_out_ = 0;
  energy::GapDetector spacing_;
};

}  // namespace gwatt::analysis
