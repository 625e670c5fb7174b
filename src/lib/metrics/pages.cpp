#include "lib/metrics/pages.hpp"

#include <algorithm>

namespace gwatt::metrics {

Slot slot_count(const Definition& definition) {
  if (definition.kind != Kind::sampler) return definition.kind == Kind::counter ? 1 : 0;
  return sampler_slot::tallies + 2 * (2 * static_cast<Slot>(definition.edges.size()) + 1);
}

std::size_t total_count(const Definition& definition) {
  return definition.kind == Kind::sampler ? definition.edges.size() + 2 : 1;
}

void add_totals(std::span<Word> totals, std::span<const Word> more) {
  const std::size_t counts = std::max<std::size_t>(totals.size() - 1, 1);
  for (std::size_t i = 0; i < counts; ++i) totals[i] += more[i];
  if (totals.size() > 1) totals.back() = as_word(as_double(totals.back()) + as_double(more.back()));
}

void Pages::add(Slot page, Word* copy) {
  if (page >= copies_.size()) copies_.resize(page + 1);
  copies_[page].push_back(copy);
}

Tally Pages::tally(Slot first, Slot position) const {
  const Slot slot = first + sampler_slot::tallies + 2 * position;
  Tally total;
  for (const Word* copy : copies(slot)) {
    const Tally part = load_tally(copy + slot % page_words);
    total.count += part.count;
    total.sum += part.sum;
  }
  return total;
}

void Pages::read_totals(Slot first, std::span<Word> totals) const {
  if (totals.size() == 1) {
    totals.front() = counter(first);
    return;
  }
  std::ranges::fill(totals, 0);
  const auto edges = static_cast<Slot>(totals.size() - 2);
  double sum = 0;
  for (Slot position = 0; position <= 2 * edges; ++position) {
    const Tally part = tally(first, position);
    totals[position / 2] += part.count;
    sum += part.sum;
  }
  totals.back() = as_word(sum);
}

}  // namespace gwatt::metrics
