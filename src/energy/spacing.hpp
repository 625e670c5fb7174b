#pragma once

#include <algorithm>

namespace gwatt::energy {

/// Learns how far apart samples usually are, and so tells a gap from a slow pace.
class Spacing {
 public:
  /// Takes the seconds since the last sample, and tells whether they are a gap.
  bool add(double seconds) {
    constexpr double shortest_gap = 1.5;
    if (seconds <= 0) return false;
    const bool is_gap = usual_ > 0 && seconds > std::max(4 * usual_, shortest_gap);
    usual_ = usual_ > 0 ? usual_ + (std::min(seconds, 8 * usual_) - usual_) / 4 : seconds;
    return is_gap;
  }

  [[nodiscard]] double usual() const { return usual_; }

 private:
  double usual_ = 0;
};

}  // namespace gwatt::energy
