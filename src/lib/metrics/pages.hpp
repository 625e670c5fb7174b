// The storage of counters and samplers: numbered slots, grouped into pages. Each thread writes to
// its own copy of a page, and a reader adds up the copies.
#pragma once

#include <cfloat>
#include <span>
#include <vector>

#include "lib/metrics/atomic_words.hpp"
#include "lib/metrics/definition.hpp"

namespace gwatt::metrics {

/// The number of a word in the pages. It is unrelated to a worker slot.
using SlotIndex = std::uint32_t;

inline constexpr SlotIndex page_words = 512;
inline constexpr SlotIndex max_pages = 16384;
inline constexpr SlotIndex max_slots = max_pages * page_words;
/// Threads past this number share one extra table.
inline constexpr std::size_t max_page_tables = 256;

/// A sampler's slots begin at a multiple of 4. These four come first, and then BucketTotals for
/// each position. Position 2i means "below edge i" and 2i + 1 "exactly on edge i", since TensorFlow
/// counts a sample on an edge in the bucket above, and Prometheus in the bucket below.
namespace sampler_slot {
inline constexpr SlotIndex min = 0, max = 1, sum = 2, sum_squares = 3, buckets = 4;
}

/// The minimum and maximum are XORed with these masks, so that a page of zeros is an empty sampler.
inline constexpr Word64 min_mask = std::bit_cast<Word64>(DBL_MAX);
inline constexpr Word64 max_mask = std::bit_cast<Word64>(-DBL_MAX);

/// Returns how many slots a series takes, which is 0 for a gauge.
SlotIndex slot_count(const MetricDefinition& definition);

/// Returns how many words a series' totals have. A sampler has the count of each Prometheus bucket
/// (not cumulative) and then the sum. Other kinds have one word.
std::size_t total_count(const MetricDefinition& definition);

/// Adds one series' totals to another's.
void add_totals(std::span<Word64> totals, std::span<const Word64> more);

/// Every thread's copy of every page.
class PageCopies {
 public:
  void add(SlotIndex page, Word64* copy);

  /// Returns the copies of the page that holds `slot`.
  [[nodiscard]] std::span<Word64* const> copies(SlotIndex slot) const {
    const SlotIndex page = slot / page_words;
    return page < copies_.size() ? copies_[page] : std::span<Word64* const>();
  }

  [[nodiscard]] Word64 counter(SlotIndex slot) const {
    Word64 total = 0;
    for (const Word64* copy : copies(slot)) total += load(copy[slot % page_words]);
    return total;
  }

  [[nodiscard]] BucketTotals bucket_totals(SlotIndex first, SlotIndex position) const;

  /// Fills `total_count` words for the series whose slots begin at `first`.
  void read_totals(SlotIndex first, std::span<Word64> totals) const;

 private:
  std::vector<std::vector<Word64*>> copies_;
};

}  // namespace gwatt::metrics
