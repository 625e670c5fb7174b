// Shortens a list of holdings or events, by merging similar neighbours.
#pragma once

#include "features/report/activity.hpp"

namespace gwatt::app {

/// Merges the items of one key that last no longer than `seconds`, and are no further apart.
/// REQUIRES: the items are sorted by their begin.
template <class Item>
void merge_within(std::vector<Item>& items, double seconds) {
  std::vector<Item> merged;
  std::map<decltype(items.front().merge_key()), std::size_t> latest;
  for (Item& item : items) {
    if (item.longest_part() <= seconds) {
      const auto [entry, is_new] = latest.try_emplace(item.merge_key(), merged.size());
      if (!is_new && item.begin - merged[entry->second].end <= seconds) {
        merged[entry->second].merge(item);
        continue;
      }
      entry->second = merged.size();
    }
    merged.push_back(std::move(item));
  }
  items = std::move(merged);
}

/// Sorts the list by time, and brings it down to `max` items. The shortest and closest are merged
/// first. If merging is not enough, the least important are left out.
template <class Item>
void condense(CondensedList<Item>& list, std::size_t max) {
  constexpr double min_seconds = 4, max_seconds = 1e9;
  std::vector<Item>& items = list.items;
  std::ranges::sort(items, {}, &Item::order);
  for (double seconds = min_seconds; items.size() > max && seconds < max_seconds;) {
    merge_within(items, seconds);
    seconds *= 2;
  }
  if (items.size() <= max) return;
  std::ranges::sort(items, {},
                    [](const Item& item) { return std::pair(-item.importance(), item.order()); });
  for (; items.size() > max; items.pop_back()) list.left_out += items.back().count;
  std::ranges::sort(items, {}, &Item::order);
}

/// Adds an item, and condenses the list once that has twice `max` items.
template <class Item>
void add_bounded(CondensedList<Item>& list, Item item, std::size_t max) {
  list.items.push_back(std::move(item));
  if (list.items.size() >= 2 * max) condense(list, max);
}

/// Condenses the list, and makes its times count from `origin`.
template <class Item>
void finish_list(CondensedList<Item>& list, std::size_t max, double origin) {
  condense(list, max);
  for (Item& item : list.items) {
    item.begin -= origin;
    item.end -= origin;
  }
}

}  // namespace gwatt::app
