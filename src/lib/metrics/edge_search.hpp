#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "lib/metrics/pages.hpp"

namespace gwatt::metrics {

/// Finds a sample's place among a sampler's edges. Which way a sample goes cannot be predicted, so
/// nothing here branches on it.
///
/// A float's bits grow like its logarithm. So their top few, as an index into a table, lead
/// straight to the right one of exponential edges. Other edges take a few halvings from there.
class EdgeSearch {
 public:
  explicit EdgeSearch(const std::vector<double>& edges);

  /// As in sampler_slot. The sample is not NaN.
  [[nodiscard]] Slot position_of(double sample) const {
    const Key key = key_of(sample);
    std::size_t low = edges_before_[zone_of(key)];
    for (std::size_t size = most_in_a_zone_; size > 1;) {
      const std::size_t half = size / 2;
      low += half & -static_cast<std::size_t>(keys_[low + half] <= key);
      size -= half;
    }
    return static_cast<Slot>(2 * low) + static_cast<Slot>(keys_[low] <= key) +
           static_cast<Slot>(keys_[low] < key);
  }

 private:
  /// In the same order as the floats.
  using Key = std::uint64_t;

  static Key key_of(double number) {
    const auto bits = std::bit_cast<std::int64_t>(number + 0.0);  // That makes -0 into 0.
    return static_cast<Key>(bits ^ ((bits >> 63) | INT64_MIN));
  }

  [[nodiscard]] std::size_t zone_of(Key key) const {
    return (std::min(std::max(key, first_), last_) - first_) >> shift_;
  }

  std::vector<Key> keys_;
  std::vector<std::uint16_t> edges_before_;  ///< For each zone.
  Key first_ = 0;
  Key last_ = 0;
  unsigned shift_ = 0;
  std::size_t most_in_a_zone_ = 0;
};

}  // namespace gwatt::metrics
