// Decides which segments of a history have to go.
#pragma once

#include <algorithm>
#include <span>

#include "pipeline/formats/history/segments.hpp"

namespace gwatt::app {

/// The bounds of --keep. Both hold.
struct Retention {
  double seconds = 30 * 86400.0;
  double bytes = 2e9;

  /// A history has ten segments or more, so that it does not lose most of itself at once.
  [[nodiscard]] double segment_seconds() const {
    return std::min(seconds / 10, max_segment_seconds);
  }
  [[nodiscard]] double segment_bytes() const { return bytes / 20; }

  /// Returns how much older a history gets between two dates, where no steady clock tells that. A
  /// pause cannot be told from a step of the wall clock, and so counts only up to a limit.
  [[nodiscard]] double seconds_between(double earlier, double later) const {
    return std::clamp(later - earlier, 0.0, seconds / 8);
  }
};

struct StoredSegment : Segment {
  std::uint64_t bytes = 0;
};

/// Returns the serials of the segments to delete, which never has the last.
/// REQUIRES: the segments are in the order of their serials.
std::vector<std::uint64_t> expired_segments(std::span<const StoredSegment> segments,
                                            const Retention& keep);

}  // namespace gwatt::app
