#include "lib/metrics/updates.hpp"

#include "lib/metrics/registry.hpp"

namespace gwatt::metrics {
namespace {

[[noreturn]] void refuse_count(const Definition& definition, std::size_t given) {
  const std::size_t wanted = definition.labels.size();
  throw Error(Failure::usage, definition.describe() + " takes " + std::to_string(wanted) +
                                  (wanted == 1 ? " label value" : " label values") + ", not " +
                                  std::to_string(given));
}

}  // namespace

Series& series_of(Metric& metric, LabelValues values) {
  if (values.size() != metric.definition.labels.size()) {
    refuse_count(metric.definition, values.size());
  }
  Series* const known = metric.index.find(values);
  return known != nullptr ? *known : Registry::instance().add_series(metric, values);
}

void increase_slowly(Series& counter, Word amount) {
  Registry::instance().update_slowly(counter, [&](PageTable lane) {
    Word& slot = *slot_in(lane, counter.slot);
    store(slot, load(slot) + amount);
  });
}

void add_sample_slowly(Series& sampler, double sample) {
  Registry::instance().update_slowly(sampler, [&](PageTable lane) {
    record_sample(slot_in(lane, sampler.slot), slot_in(lane, tally_slot(sampler, sample)), sample);
  });
}

void set_gauge(Series& gauge, Word value) {
  gauge.gauge = value;
  gauge.reads_as_new.store(false, std::memory_order_release);
  Registry& registry = Registry::instance();
  if (!registry.has_shared(gauge)) registry.share_gauge(gauge);
  Word* const shared = gauge.shared_gauge;
  if (shared == nullptr) return;
  // Of two threads that set it at once, the one that won above must win here too.
  do {
    value = gauge.gauge;
    __atomic_store_n(shared, value, __ATOMIC_SEQ_CST);
  } while (gauge.gauge != value);
}

void count_ignored(const Series& series) {
  Registry& registry = Registry::instance();
  Metric& ignored = registry.open({Kind::counter,
                                   "/metrics/ignored_updates",
                                   "Negative increments, NaN samples and calls of the wrong kind.",
                                   {"metric"},
                                   {}});
  const std::string& name = series.metric->definition.name;
  const gwatt_bytes label{name.data(), name.size()};
  increase(series_of(ignored, {&label, 1}), 1);
}

}  // namespace gwatt::metrics
