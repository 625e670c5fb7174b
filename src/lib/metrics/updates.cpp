#include "lib/metrics/updates.hpp"

#include "lib/metrics/registry.hpp"

namespace gwatt::metrics {
namespace {

[[noreturn]] void throw_wrong_label_count(const MetricDefinition& definition, std::size_t given) {
  const std::size_t wanted = definition.labels.size();
  throw Error(Failure::usage, definition.describe() + " takes " + std::to_string(wanted) +
                                  (wanted == 1 ? " label value" : " label values") + ", not " +
                                  std::to_string(given));
}

}  // namespace

MetricSeries& series_of(Metric& metric, LabelValues values) {
  if (values.size() != metric.definition.labels.size()) {
    throw_wrong_label_count(metric.definition, values.size());
  }
  MetricSeries* const known = metric.index.find(values);
  return known != nullptr ? *known : Registry::instance().add_series(metric, values);
}

void increase_slowly(MetricSeries& counter, Word64 amount) {
  Registry::instance().update_slowly(counter, [&](PageTable thread_pages) {
    Word64& slot = *slot_in(thread_pages, counter.slot);
    store(slot, load(slot) + amount);
  });
}

void add_sample_slowly(MetricSeries& sampler, double sample) {
  Registry::instance().update_slowly(sampler, [&](PageTable thread_pages) {
    record_sample(slot_in(thread_pages, sampler.slot),
                  slot_in(thread_pages, bucket_slot(sampler, sample)), sample);
  });
}

void set_gauge(MetricSeries& gauge, Word64 value) {
  gauge.gauge = value;
  gauge.reads_as_new.store(false, std::memory_order_release);
  Registry& registry = Registry::instance();
  if (!registry.has_shared(gauge)) registry.share_gauge(gauge);
  Word64* const shared = gauge.shared_gauge;
  if (shared == nullptr) return;
  // If two threads set the gauge at once, the value that won above must also win in the file.
  do {
    value = gauge.gauge;
    __atomic_store_n(shared, value, __ATOMIC_SEQ_CST);
  } while (gauge.gauge != value);
}

void count_ignored(const MetricSeries& series) {
  Registry& registry = Registry::instance();
  Metric& ignored = registry.open({MetricKind::counter,
                                   "/metrics/ignored_updates",
                                   "Negative increments, NaN samples and calls of the wrong kind.",
                                   {"metric"},
                                   {}});
  const std::string& name = series.metric->definition.name;
  const gwatt_bytes label{name.data(), name.size()};
  increase(series_of(ignored, {&label, 1}), 1);
}

}  // namespace gwatt::metrics
