// Detects gaps in a series of samples.
#pragma once

#include <algorithm>
#include <utility>

namespace gwatt::energy {

/// Learns how far apart samples usually are, so that slow sampling is not mistaken for gaps.
class GapDetector {
 public:
  /// Takes the seconds since the last sample, and returns whether they are a gap.
  bool add(double seconds) {
    constexpr double min_gap = 1.5;
    constexpr double max_first_interval = 900;
    if (seconds <= 0) return false;
    const bool is_gap = seconds > (usual_ > 0 ? std::max(4 * usual_, min_gap) : max_first_interval);
    if (is_gap && usual_ == 0 && !std::exchange(began_with_gap_, true)) return true;
    usual_ = usual_ > 0 ? usual_ + (std::min(seconds, 8 * usual_) - usual_) / 4 : seconds;
    return is_gap;
  }

  [[nodiscard]] double usual() const { return usual_; }

 private:
  double usual_ = 0;
  bool began_with_gap_ = false;
};

}  // namespace gwatt::energy
