// Counters and samplers live in numbered slots. Each thread writes to its own copy of a page of
// slots, and a reader adds the copies up.
#pragma once

#include <cfloat>
#include <span>
#include <vector>

#include "lib/metrics/definition.hpp"
#include "lib/metrics/words.hpp"

namespace gwatt::metrics {

using Slot = std::uint32_t;

inline constexpr Slot page_words = 512;
inline constexpr Slot most_pages = 16384;
inline constexpr Slot most_slots = most_pages * page_words;
/// Threads past this number share one more copy.
inline constexpr std::size_t most_lanes = 256;

/// A sampler's slots begin at a multiple of 4: these four, then a Tally for each position.
/// Position 2i is "below edge i" and 2i + 1 "exactly on it", since TensorFlow counts a sample on an
/// edge into the bucket above, and Prometheus into the bucket below.
namespace sampler_slot {
inline constexpr Slot min = 0, max = 1, sum = 2, sum_squares = 3, tallies = 4;
}

/// Stored so that a page of zeros reads as an empty sampler.
inline constexpr Word min_mask = std::bit_cast<Word>(DBL_MAX);
inline constexpr Word max_mask = std::bit_cast<Word>(-DBL_MAX);

/// How many slots a series takes. None for a gauge.
Slot slot_count(const Definition& definition);

/// How many words a series has once it is added up: for a sampler, the count of each of
/// Prometheus's buckets (not cumulative) and then the sum; for the others one.
std::size_t total_count(const Definition& definition);

/// Adds one series' totals to another's.
void add_totals(std::span<Word> totals, std::span<const Word> more);

/// Every thread's copy of every page.
class Pages {
 public:
  void add(Slot page, Word* copy);

  /// The copies of the page that holds a slot.
  [[nodiscard]] std::span<Word* const> copies(Slot slot) const {
    const Slot page = slot / page_words;
    return page < copies_.size() ? copies_[page] : std::span<Word* const>();
  }

  [[nodiscard]] Word counter(Slot slot) const {
    Word total = 0;
    for (const Word* copy : copies(slot)) total += load(copy[slot % page_words]);
    return total;
  }

  [[nodiscard]] Tally tally(Slot first, Slot position) const;

  /// Fills `total_count` words for the series whose slots begin at `first`.
  void read_totals(Slot first, std::span<Word> totals) const;

 private:
  std::vector<std::vector<Word*>> copies_;
};

}  // namespace gwatt::metrics
