// Copies of the screen's state from along a replay, which spare a step back the file's start.
#pragma once

#include <map>

#include "features/top/state/machine_history.hpp"

namespace gwatt::app {

/// The state of a replay after one of its ticks.
struct Checkpoint {
  MachineHistory history;
  double counted_from = 0;  ///< The energies count from this position.
  std::vector<std::string> notices = {};
};

class Checkpoints {
 public:
  static constexpr double spacing = 300;
  static constexpr std::size_t max_count = 64;

  [[nodiscard]] bool is_due(double position) const {
    const auto after = by_position_.upper_bound(position);
    return after == by_position_.begin() || position - std::prev(after)->first >= spacing;
  }

  /// If there are too many, the one that is farthest away goes.
  void add(Checkpoint checkpoint) {
    const double position = checkpoint.history.newest().time;
    by_position_.insert_or_assign(position, std::move(checkpoint));
    if (by_position_.size() <= max_count) return;
    const auto first = by_position_.begin(), last = std::prev(by_position_.end());
    by_position_.erase(position - first->first > last->first - position ? first : last);
  }

  /// Returns the last one up to that position, or null.
  [[nodiscard]] const Checkpoint* before(double position) const {
    const auto after = by_position_.upper_bound(position);
    return after == by_position_.begin() ? nullptr : &std::prev(after)->second;
  }

 private:
  std::map<double, Checkpoint> by_position_;
};

}  // namespace gwatt::app
