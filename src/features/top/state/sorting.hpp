// The one order of the live screen's lists.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/model/generic.hpp"

namespace gwatt::app {

struct SortKey {
  std::optional<double> number;
  std::string_view text = {};

  [[nodiscard]] bool is_absent() const { return !number && text.empty(); }
};

/// What is absent comes last in either direction, and equals keep their order.
template <class Row, class KeyOf>
void sort_rows(std::vector<Row>& rows, const KeyOf& key_of, bool downwards) {
  const std::vector<SortKey> keys = mapped(rows, key_of);
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t first, std::size_t second) {
    const SortKey &left = keys[first], &right = keys[second];
    if (left.is_absent() != right.is_absent()) return right.is_absent();
    if (left.number != right.number) return (left.number < right.number) != downwards;
    return left.text != right.text ? (left.text < right.text) != downwards : first < second;
  });
  rows = mapped(order, [&](std::size_t position) { return std::move(rows[position]); });
}

}  // namespace gwatt::app
