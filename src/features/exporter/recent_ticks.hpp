#pragma once

#include <deque>
#include <optional>
#include <string>

#include "features/report/summary.hpp"

namespace gwatt::app {

/// What a summary needs of the last five minutes, packed into a tenth of the snapshots' size.
class RecentTicks {
 public:
  /// `time` is on a clock that does not go back.
  void add(const Snapshot& snapshot, double time);

  /// `newest` gives what does not change.
  [[nodiscard]] std::optional<Summary> summary(const Snapshot& newest) const;

 private:
  struct Entry {
    double time = 0;
    std::string packed;
    std::vector<XidEvent> events;
  };

  std::deque<Entry> entries_;
};

}  // namespace gwatt::app
