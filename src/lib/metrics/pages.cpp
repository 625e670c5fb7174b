#include "lib/metrics/pages.hpp"

#include <algorithm>

namespace gwatt::metrics {

SlotIndex slot_count(const MetricDefinition& definition) {
  if (definition.kind != MetricKind::sampler) return definition.kind == MetricKind::counter ? 1 : 0;
  return sampler_slot::buckets + 2 * (2 * static_cast<SlotIndex>(definition.edges.size()) + 1);
}

std::size_t total_count(const MetricDefinition& definition) {
  return definition.kind == MetricKind::sampler ? definition.edges.size() + 2 : 1;
}

void add_totals(std::span<Word64> totals, std::span<const Word64> more) {
  const std::size_t counts = std::max<std::size_t>(totals.size() - 1, 1);
  for (std::size_t i = 0; i < counts; ++i) totals[i] += more[i];
  if (totals.size() > 1) totals.back() = as_word(as_double(totals.back()) + as_double(more.back()));
}

void PageCopies::add(SlotIndex page, Word64* copy) {
  if (page >= copies_.size()) copies_.resize(page + 1);
  copies_[page].push_back(copy);
}

BucketTotals PageCopies::bucket_totals(SlotIndex first, SlotIndex position) const {
  const SlotIndex slot = first + sampler_slot::buckets + 2 * position;
  BucketTotals total;
  for (const Word64* copy : copies(slot)) {
    const BucketTotals part = load_bucket(copy + slot % page_words);
    total.count += part.count;
    total.sum += part.sum;
  }
  return total;
}

void PageCopies::read_totals(SlotIndex first, std::span<Word64> totals) const {
  if (totals.size() == 1) {
    totals.front() = counter(first);
    return;
  }
  std::ranges::fill(totals, 0);
  const auto edges = static_cast<SlotIndex>(totals.size() - 2);
  double sum = 0;
  for (SlotIndex position = 0; position <= 2 * edges; ++position) {
    const BucketTotals part = bucket_totals(first, position);
    totals[position / 2] += part.count;
    sum += part.sum;
  }
  totals.back() = as_word(sum);
}

}  // namespace gwatt::metrics
