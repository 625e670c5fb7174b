// Small tools for containers and classes that C++20's library lacks.
#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace gwatt {

/// A base for a class that others point to, or that owns a resource: it is neither copied nor
/// moved.
class NonCopyable {
 public:
  NonCopyable() = default;
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;

 protected:
  ~NonCopyable() = default;
};

template <class Range, class Item, class Projection = std::identity>
bool contains(const Range& range, const Item& item, Projection projection = {}) {
  return std::ranges::find(range, item, projection) != std::ranges::end(range);
}

/// Returns the first item whose projection equals `key`, or null.
template <class Range, class Key, class Projection>
auto* find_by(Range& range, const Key& key, Projection projection) {
  const auto found = std::ranges::find(range, key, projection);
  return found != std::ranges::end(range) ? &*found : nullptr;
}

/// Appends the items, and moves them if they are a temporary container's.
template <class Container, class Range>
void append_all(Container& container, Range&& items) {
  if constexpr (std::is_lvalue_reference_v<Range> || std::ranges::view<Range>) {
    std::ranges::copy(items, std::back_inserter(container));
  } else {
    std::ranges::move(items, std::back_inserter(container));
  }
}

/// Returns what the function gives for each item.
template <class Range, class Function>
auto mapped(const Range& items, const Function& function) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(function, *std::ranges::begin(items)))>>
      results;
  if constexpr (std::ranges::sized_range<Range>) results.reserve(std::ranges::size(items));
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace gwatt
