// Keeps the last five minutes of ticks for the summary on the exporter's web page.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "features/report/summary.hpp"

namespace gwatt::app {

/// Only the fields that a summary needs are kept, packed into a tenth of the snapshots' size.
class RecentTicks {
 public:
  /// REQUIRES: `time` never decreases.
  void add(const Snapshot& snapshot, double time);

  /// `newest` supplies the fields that do not change, such as the GPUs' names.
  [[nodiscard]] std::optional<Summary> summary(const Snapshot& newest) const;

 private:
  struct PackedTick {
    double time = 0;
    std::string packed;
    std::vector<XidEvent> events;
  };

  std::deque<PackedTick> ticks_;
};

}  // namespace gwatt::app
