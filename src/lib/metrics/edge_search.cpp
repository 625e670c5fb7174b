#include "lib/metrics/edge_search.hpp"

#include <utility>

namespace gwatt::metrics {

static_assert(max_edges <= UINT16_MAX);

EdgeSearch::EdgeSearch(const std::vector<double>& edges) : keys_(edges.size()) {
  std::ranges::transform(edges, keys_.begin(), key_of);
  if (!keys_.empty()) {
    first_ = keys_.front();
    last_ = keys_.back();
  }
  while ((last_ - first_) >> shift_ > 4 * keys_.size()) ++shift_;

  edges_before_.resize(bin_of(last_) + 1);
  for (const OrderedKey key : keys_) ++edges_before_[bin_of(key)];
  max_edges_per_bin_ = std::ranges::max(edges_before_);
  std::size_t before = 0;
  for (std::uint16_t& entry : edges_before_) {
    before += std::exchange(entry, static_cast<std::uint16_t>(before));
  }
  // The padding is above any sample.
  keys_.resize(keys_.size() + max_edges_per_bin_ + 1, UINT64_MAX);
}

}  // namespace gwatt::metrics
