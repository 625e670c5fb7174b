#include "lib/metrics/registry.hpp"

#include "lib/metrics/exposition.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::metrics {
namespace {

// Series stop short of each limit, so that too many label values still leave room for more metrics.
constexpr std::size_t bytes_for_series = 256U << 20U;
constexpr std::size_t bytes_for_all = bytes_for_series + (64U << 20U);
constexpr SlotIndex slots_for_series = max_slots / 8 * 7;

std::atomic<Registry*> existing = nullptr;

std::size_t packed_size(LabelValues values) {
  std::size_t size = 0;
  for (const gwatt_bytes& value : values) size += sizeof(std::uint32_t) + value.size;
  return size;
}

// Different label values can give the same text only through escapes.
void link_duplicate(Metric& metric, MetricSeries& series) {
  if (!text::contains(series.labels, "\\")) return;
  const auto [first, is_new] = metric.by_escaped_labels.try_emplace(series.labels, &series);
  if (is_new) return;
  series.is_duplicate = true;
  series.next_duplicate = std::exchange(first->second->next_duplicate, &series);
}

std::string explain_clash(const MetricDefinition& wanted, const MetricDefinition& holder,
                          const std::string& name) {
  return "cannot make " + wanted.describe() + " while " + holder.describe() +
         " exists: both would be exported as " + name +
         ". Rename one, or delete the earlier one first";
}

}  // namespace

Registry& Registry::instance() {
  static auto* const registry = new Registry;
  return *registry;
}

Registry::Registry()
    : page_tables_([](void* thread_pages) {
        Registry& self = *existing;
        const std::lock_guard lock(self.mutex_);
        self.page_tables_.release(static_cast<PageTable>(thread_pages));
      }) {
  existing = this;
  const auto in_child = [] {
    Registry& self = *existing;
    self.page_tables_.clear();
    self.pages_ = PageCopies();
    self.counts_at_restart_.clear();
    time_of_fork = microseconds();
    self.publisher_.after_fork_in_child();
    self.mutex_.unlock();
  };
  pthread_atfork([] { existing.load()->mutex_.lock(); }, [] { existing.load()->mutex_.unlock(); },
                 in_child);
}

void Registry::at_exit() {
  Registry* const self = existing;
  if (self == nullptr) return;
  // The program may call exit from a signal handler, so this must not wait for the mutex. Files
  // that are left behind are removed later.
  const std::unique_lock lock(self->mutex_, std::try_to_lock);
  if (lock) self->publisher_.at_exit();
}

Metric& Registry::open(MetricDefinition definition) {
  definition.check();
  const ExportedNames exported(definition);
  const std::vector<std::string> names = exported_series_names(exported.metric, exported.type);
  const std::lock_guard lock(mutex_);
  publisher_.start();
  std::vector<Metric*> replaced;
  for (const std::string& name : names) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) continue;
    Metric& holder = *found->second;
    if (holder.definition.name == definition.name && same_shape(holder.definition, definition)) {
      ++holder.handles;
      return holder;
    }
    if (holder.handles > 0) throw NameTaken(explain_clash(definition, holder.definition, name));
    replaced.push_back(&holder);
  }

  const std::size_t bytes = sizeof(Metric) + 4 * metric_payload(definition).size();
  if (bytes_used_ + bytes > bytes_for_all || next_slot_ + slot_count(definition) + 4 > max_slots) {
    throw Error(Failure::failed, "cannot make " + definition.describe() +
                                     ": this process has too many metrics. Use labels instead");
  }
  Metric& metric = metrics_.emplace_back(std::move(definition));
  metric.overflow = new_series(metric, bytes);
  metric.overflow->is_overflow = true;
  metric.overflow->labels = overflow_labels;
  metric.handles = 1;
  for (Metric* const old : replaced) {
    old->is_replaced = true;
    for (const auto& name : exported_series_names(old->names.metric, old->names.type))
      by_name_.erase(name);
  }
  for (const std::string& name : names) by_name_[name] = &metric;
  return metric;
}

void Registry::close(Metric& metric) {
  const std::lock_guard lock(mutex_);
  if (metric.handles > 0) --metric.handles;
}

void Registry::restart(MetricSeries& series) {
  const std::lock_guard lock(mutex_);
  if (!is_cumulative(series.kind)) {
    series.reads_as_new = true;
    return;
  }
  counts_at_restart_[&series] = raw_counts(series);
  if (series.kind != MetricKind::sampler) return;
  for (Word64* const copy : pages_.copies(series.slot)) {
    for (SlotIndex i = 0; i < sampler_slot::buckets; ++i)
      store(copy[series.slot % page_words + i], 0);
  }
}

MetricSeries* Registry::new_series(Metric& metric, std::size_t bytes) {
  MetricSeries& series = series_.emplace_back();
  series.kind = metric.definition.kind;
  series.metric = &metric;
  series.slot = SeriesRecordHeader::no_slot;
  bytes_used_ += sizeof series + bytes;
  if (is_cumulative(series.kind)) {
    series.slot = series.kind == MetricKind::sampler ? (next_slot_ + 3) / 4 * 4 : next_slot_;
    next_slot_ = series.slot + slot_count(metric.definition);
    by_slot_.push_back(&series);
  }
  return &series;
}

MetricSeries& Registry::add_series(Metric& metric, LabelValues values) {
  if (metric.is_full.load(std::memory_order_acquire)) {
    // Another thread may have added it since the caller looked.
    MetricSeries* const known = metric.index.find(values);
    return known != nullptr ? *known : *metric.overflow;
  }
  const std::lock_guard lock(mutex_);
  if (MetricSeries* const known = metric.index.find(values)) return *known;
  const bool is_past_limit =
      metric.series.size() - (metric.uses_overflow ? 1 : 0) >= metric.definition.max_series ||
      bytes_used_ > bytes_for_series ||
      next_slot_ + slot_count(metric.definition) > slots_for_series;
  if (is_past_limit || packed_size(values) > max_label_bytes) {
    MetricSeries& overflow = use_overflow(metric);
    metric.is_full.store(is_past_limit, std::memory_order_release);
    return overflow;
  }

  std::string packed;
  std::vector<std::string_view> texts;
  for (const auto [bytes, size] : values) pack_text(packed, texts.emplace_back(bytes, size));
  std::string labels = label_text(metric.names, texts);
  MetricSeries& series = *new_series(metric, packed.capacity() + labels.capacity());
  series.values = std::move(packed);
  series.labels = std::move(labels);
  link_duplicate(metric, series);
  list_series(series);
  metric.index.add(series, values);
  return series;
}

MetricSeries& Registry::use_overflow(Metric& metric) {
  if (!std::exchange(metric.uses_overflow, true)) list_series(*metric.overflow);
  return *metric.overflow;
}

// A gauge is shared only when it is first set, since it has no value before.
void Registry::list_series(MetricSeries& series) {
  series.metric->series.push_back(&series);
  if (is_cumulative(series.kind)) publisher_.share(series);
}

PageTable Registry::prepare_thread_pages(const MetricSeries& series) {
  PageTable thread_pages = page_tables_.claim();
  const SlotIndex last = series.slot + slot_count(series.metric->definition) - 1;
  for (SlotIndex page = series.slot / page_words; page <= last / page_words; ++page) {
    if (thread_pages[page] != nullptr) continue;
    if (pages_.copies(page * page_words).empty()) share_series_on(page);
    Word64* words = publisher_.new_page(page);
    if (words == nullptr) words = page_tables_.private_page();
    pages_.add(page, words);
    thread_pages[page] = words;
  }
  return thread_pages;
}

// All series of a page are shared at once, since a forked child that has the page may write to any
// of them without calling the registry.
void Registry::share_series_on(SlotIndex page) {
  auto at = std::ranges::upper_bound(by_slot_, page * page_words, {}, &MetricSeries::slot);
  if (at != by_slot_.begin()) --at;
  for (; at != by_slot_.end() && (*at)->slot / page_words <= page; ++at) {
    if (!(*at)->is_overflow || (*at)->metric->uses_overflow) publisher_.share(**at);
  }
}

void Registry::share_gauge(MetricSeries& gauge) {
  const std::lock_guard lock(mutex_);
  publisher_.share(gauge);
}

void Registry::set_text(MetricSeries& gauge, std::string_view text) {
  const std::lock_guard lock(mutex_);
  gauge.text = text;
  gauge.reads_as_new = false;
  if (!publisher_.has_handled(gauge)) {
    publisher_.share(gauge);
  } else if (Word64* const words = gauge.shared_gauge) {
    store_text(words, text);
  }
}

std::string Registry::text_of(const MetricSeries& gauge) {
  const std::lock_guard lock(mutex_);
  return gauge.reads_as_new ? "" : gauge.text;
}

std::vector<Word64> Registry::raw_counts(const MetricSeries& series) const {
  if (series.kind == MetricKind::counter) return {pages_.counter(series.slot)};
  const auto edges = static_cast<SlotIndex>(series.metric->definition.edges.size());
  std::vector<Word64> counts(edges + 1);
  for (SlotIndex position = 0; position <= 2 * edges; ++position) {
    counts[(position + 1) / 2] += pages_.bucket_totals(series.slot, position).count;
  }
  return counts;
}

Word64 Registry::total_of(const MetricSeries& counter) {
  const std::lock_guard lock(mutex_);
  const auto earlier = counts_at_restart_.find(&counter);
  return pages_.counter(counter.slot) -
         (earlier != counts_at_restart_.end() ? earlier->second.front() : 0);
}

HistogramValue Registry::histogram_of(const MetricSeries& sampler) {
  const std::lock_guard lock(mutex_);
  HistogramValue histogram;
  histogram.counts = raw_counts(sampler);
  if (const auto earlier = counts_at_restart_.find(&sampler); earlier != counts_at_restart_.end()) {
    std::ranges::transform(histogram.counts, earlier->second, histogram.counts.begin(),
                           std::minus());
  }
  for (const Word64* const copy : pages_.copies(sampler.slot)) {
    const Word64* const words = copy + sampler.slot % page_words;
    histogram.min = std::min(histogram.min, as_double(load(words[sampler_slot::min]) ^ min_mask));
    histogram.max = std::max(histogram.max, as_double(load(words[sampler_slot::max]) ^ max_mask));
    histogram.sum += as_double(load(words[sampler_slot::sum]));
    histogram.sum_squares += as_double(load(words[sampler_slot::sum_squares]));
  }
  return histogram;
}

std::vector<const Metric*> Registry::current_metrics() {
  const std::lock_guard lock(mutex_);
  std::vector<const Metric*> current;
  for (const auto& [name, metric] : by_name_) {
    if (name == metric->names.metric) current.push_back(metric);
  }
  return current;
}

bool Registry::mark_section(std::string_view name, bool begins) {
  const std::lock_guard lock(mutex_);
  return publisher_.mark_section(name, begins);
}

Registry::SharingState Registry::sharing_state() {
  const std::lock_guard lock(mutex_);
  publisher_.start();
  return {publisher_.job_name(), publisher_.problem()};
}

}  // namespace gwatt::metrics
