// What a program does to a series. Once a thread has written to one, none of these takes a lock.
#pragma once

#include "lib/metrics/lanes.hpp"
#include "lib/metrics/metric.hpp"

namespace gwatt::metrics {

/// Throws Error unless there is a value for each label.
Series& series_of(Metric& metric, LabelValues values);

void increase_slowly(Series& counter, Word amount);
void add_sample_slowly(Series& sampler, double sample);

inline void increase(Series& counter, Word amount) {
  Word* const slot = slot_in(gwatt_thread_pages, counter.slot);
  if (slot == nullptr) return increase_slowly(counter, amount);
  store(*slot, load(*slot) + amount);
}

inline Slot tally_slot(const Series& sampler, double sample) {
  return sampler.slot + sampler_slot::tallies + 2 * sampler.metric->edges.position_of(sample);
}

/// The tally comes last, so that every sample that is counted is within min and max.
inline void record_sample(Word* summary, Word* tally, double sample) {
  using namespace sampler_slot;
  if (sample < as_double(load(summary[min]) ^ min_mask)) {
    store(summary[min], as_word(sample) ^ min_mask);
  }
  if (sample > as_double(load(summary[max]) ^ max_mask)) {
    store(summary[max], as_word(sample) ^ max_mask);
  }
  store(summary[sum], as_word(as_double(load(summary[sum])) + sample));
  store(summary[sum_squares], as_word(as_double(load(summary[sum_squares])) + sample * sample));
  const Tally before = load_tally(tally);
  store_tally(tally, {before.count + 1, before.sum + sample});
}

/// The sample is not NaN.
inline void add_sample(Series& sampler, double sample) {
  Word* const* const lane = gwatt_thread_pages;
  Word* const summary = slot_in(lane, sampler.slot);
  Word* const tally = slot_in(lane, tally_slot(sampler, sample));
  if (summary == nullptr || tally == nullptr) return add_sample_slowly(sampler, sample);
  record_sample(summary, tally, sample);
}

/// For an int, bool or float gauge.
void set_gauge(Series& gauge, Word value);

/// Counts, in a metric of its own, an update that was wrong and could not be refused.
void count_ignored(const Series& series);

}  // namespace gwatt::metrics
