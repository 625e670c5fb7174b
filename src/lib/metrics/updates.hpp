// The operations by which a program updates a series. Once a thread has written to a series, none
// of them takes a lock.
#pragma once

#include "lib/metrics/metric.hpp"
#include "lib/metrics/page_table_pool.hpp"

namespace gwatt::metrics {

/// Finds or creates a series. Throws Error unless there is a value for each label.
MetricSeries& series_of(Metric& metric, LabelValues values);

void increase_slowly(MetricSeries& counter, Word64 amount);
void add_sample_slowly(MetricSeries& sampler, double sample);

inline void increase(MetricSeries& counter, Word64 amount) {
  Word64* const slot = slot_in(gwatt_thread_pages, counter.slot);
  if (slot == nullptr) return increase_slowly(counter, amount);
  store(*slot, load(*slot) + amount);
}

inline SlotIndex bucket_slot(const MetricSeries& sampler, double sample) {
  return sampler.slot + sampler_slot::buckets + 2 * sampler.metric->edges.position_of(sample);
}

/// The bucket is updated last, so that every counted sample is between the minimum and the maximum.
inline void record_sample(Word64* summary, Word64* bucket_totals, double sample) {
  using namespace sampler_slot;
  if (sample < as_double(load(summary[min]) ^ min_mask)) {
    store(summary[min], as_word(sample) ^ min_mask);
  }
  if (sample > as_double(load(summary[max]) ^ max_mask)) {
    store(summary[max], as_word(sample) ^ max_mask);
  }
  store(summary[sum], as_word(as_double(load(summary[sum])) + sample));
  store(summary[sum_squares], as_word(as_double(load(summary[sum_squares])) + sample * sample));
  const BucketTotals before = load_bucket(bucket_totals);
  store_bucket(bucket_totals, {before.count + 1, before.sum + sample});
}

/// REQUIRES: `sample` is not NaN.
inline void add_sample(MetricSeries& sampler, double sample) {
  Word64* const* const thread_pages = gwatt_thread_pages;
  Word64* const summary = slot_in(thread_pages, sampler.slot);
  Word64* const bucket_totals = slot_in(thread_pages, bucket_slot(sampler, sample));
  if (summary == nullptr || bucket_totals == nullptr) return add_sample_slowly(sampler, sample);
  record_sample(summary, bucket_totals, sample);
}

/// Sets an int, bool or float gauge.
void set_gauge(MetricSeries& gauge, Word64 value);

/// Counts, in a metric of its own, an invalid update for which no error can be returned.
void count_ignored(const MetricSeries& series);

}  // namespace gwatt::metrics
