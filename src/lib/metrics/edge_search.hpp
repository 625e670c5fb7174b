// Finds the histogram bucket of a sample without branching on its value.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "lib/metrics/pages.hpp"

namespace gwatt::metrics {

/// Finds a sample's position among a sampler's edges. It never branches on the sample, since such
/// branches cannot be predicted.
///
/// A float's bits grow like its logarithm, so their top few index a table of bins that leads
/// straight to the right edge if the edges are exponential. Other edges take a short binary search
/// within the bin.
class EdgeSearch {
 public:
  explicit EdgeSearch(const std::vector<double>& edges);

  /// Returns the position as `sampler_slot` defines it. REQUIRES: `sample` is not NaN.
  [[nodiscard]] SlotIndex position_of(double sample) const {
    const OrderedKey key = key_of(sample);
    std::size_t low = edges_before_[bin_of(key)];
    for (std::size_t size = max_edges_per_bin_; size > 1;) {
      const std::size_t half = size / 2;
      low += half & -static_cast<std::size_t>(keys_[low + half] <= key);
      size -= half;
    }
    return static_cast<SlotIndex>(2 * low) + static_cast<SlotIndex>(keys_[low] <= key) +
           static_cast<SlotIndex>(keys_[low] < key);
  }

 private:
  /// Keys sort in the same order as the floats that they are made from.
  using OrderedKey = std::uint64_t;

  static OrderedKey key_of(double number) {
    const auto bits = std::bit_cast<std::int64_t>(number + 0.0);  // Adding 0 turns -0 into 0.
    return static_cast<OrderedKey>(bits ^ ((bits >> 63) | INT64_MIN));
  }

  [[nodiscard]] std::size_t bin_of(OrderedKey key) const {
    return (std::min(std::max(key, first_), last_) - first_) >> shift_;
  }

  std::vector<OrderedKey> keys_;
  std::vector<std::uint16_t> edges_before_;  ///< There is one entry for each bin.
  OrderedKey first_ = 0;
  OrderedKey last_ = 0;
  unsigned shift_ = 0;
  std::size_t max_edges_per_bin_ = 0;
};

}  // namespace gwatt::metrics
