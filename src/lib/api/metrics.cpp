#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "lib/api/common.hpp"
#include "lib/metrics/registry.hpp"
#include "lib/metrics/updates.hpp"
#include "lib/text/unicode.hpp"

namespace {

using namespace gwatt;
using namespace gwatt::metrics;
using api::catch_errors;

// The registry is created at load time, so that no fork can happen while a thread creates it.
[[gnu::constructor]] void on_load() { Registry::instance(); }
[[gnu::destructor]] void on_exit() {
  catch_errors(nullptr, [] { Registry::at_exit(); });
}

void require(bool holds, const char* rule) {
  if (!holds) throw Error(Failure::usage, rule);
}

MetricDefinition definition_of(const gwatt_metric_options& options) {
  require(options.name != nullptr, "a metric's name must not be NULL");
  require((options.labels != nullptr || options.label_count == 0) &&
              (options.edges != nullptr || options.edge_count == 0),
          "labels and edges must not be NULL unless their count is 0");
  require(std::ranges::count(options.reserved, 0U) == std::ssize(options.reserved),
          "the options' reserved members must be 0, or need a later gwatt");
  MetricDefinition definition;
  std::uint32_t kind = 0;  // A C caller may store any number in the enum.
  std::memcpy(&kind, &options.kind, sizeof kind);
  definition.kind = static_cast<MetricKind>(std::min(kind, 0xFFU));
  definition.name = options.name;
  if (options.description != nullptr) {
    definition.description = text::utf8_prefix(options.description, max_description_size);
  }
  for (const char* const label : std::span(options.labels, options.label_count)) {
    require(label != nullptr, "a label's name must not be NULL");
    definition.labels.emplace_back(label);
  }
  definition.edges.assign(options.edges, options.edges + options.edge_count);
  // The last bucket's end is implied here, but other libraries list it explicitly.
  if (!definition.edges.empty() && definition.edges.back() >= DBL_MAX) definition.edges.pop_back();
  if (options.max_series != 0) definition.max_series = options.max_series;
  return definition;
}

template <class Update>
void update(gwatt_cell* cell, MetricKind kind, bool is_valid, const Update& apply) {
  if (cell == nullptr) return;
  auto& series = static_cast<MetricSeries&>(*cell);
  catch_errors(nullptr, [&] {
    if (series.kind != kind || !is_valid) return count_ignored(series);
    apply(series);
  });
}

void set(gwatt_cell* cell, MetricKind kind, Word64 value) {
  update(cell, kind, true, [&](MetricSeries& gauge) { set_gauge(gauge, value); });
}

const MetricSeries* of_kind(const gwatt_cell* cell, MetricKind kind) {
  const auto* const series = static_cast<const MetricSeries*>(cell);
  return series != nullptr && series->kind == kind ? series : nullptr;
}

Word64 gauge_value(const gwatt_cell* cell, MetricKind kind) {
  const MetricSeries* const gauge = of_kind(cell, kind);
  return gauge != nullptr && !gauge->reads_as_new ? gauge->gauge.load() : 0;
}

template <class Make>
gwatt_text* new_text(const Make& make) {
  return catch_errors(nullptr, [&] { return new gwatt_text{make()}; });
}

struct OwnedHistogram : gwatt_histogram {
  std::vector<double> limits;
  std::vector<double> counts;
};

}  // namespace

gwatt_metric* gwatt_metric_open(const gwatt_metric_options* options, gwatt_error* error) {
  return catch_errors(error, [&]() -> gwatt_metric* {
    require(options != nullptr, "a metric's options must not be NULL");
    return &Registry::instance().open(definition_of(*options));
  });
}

void gwatt_metric_close(gwatt_metric* metric) {
  if (metric != nullptr) Registry::instance().close(static_cast<Metric&>(*metric));
}

void gwatt_cell_restart(gwatt_cell* cell) {
  if (cell == nullptr) return;
  catch_errors(nullptr, [&] { Registry::instance().restart(static_cast<MetricSeries&>(*cell)); });
}

gwatt_cell* gwatt_metric_cell_sized(gwatt_metric* metric, const gwatt_bytes* values, size_t count,
                                    gwatt_error* error) {
  return catch_errors(error, [&]() -> gwatt_cell* {
    require(metric != nullptr, "the metric is NULL: look at the error of gwatt_metric_open");
    require(values != nullptr || count == 0, "the label values must not be NULL");
    return &series_of(static_cast<Metric&>(*metric), {values, count});
  });
}

gwatt_cell* gwatt_metric_cell(gwatt_metric* metric, const char* const* values, size_t count,
                              gwatt_error* error) {
  return catch_errors(error, [&] {
    std::array<gwatt_bytes, 8> few;
    std::vector<gwatt_bytes> many(count > few.size() ? count : 0);
    gwatt_bytes* const sized = many.empty() ? few.data() : many.data();
    for (std::size_t i = 0; i < count; ++i) {
      require(values != nullptr && values[i] != nullptr, "a label value must not be NULL");
      sized[i] = {values[i], std::strlen(values[i])};
    }
    return gwatt_metric_cell_sized(metric, sized, count, error);
  });
}

void gwatt_counter_increase(gwatt_cell* cell, int64_t amount) {
  update(cell, MetricKind::counter, amount >= 0,
         [&](MetricSeries& counter) { increase(counter, static_cast<Word64>(amount)); });
}

int64_t gwatt_counter_value(const gwatt_cell* cell) {
  const MetricSeries* const counter = of_kind(cell, MetricKind::counter);
  if (counter == nullptr) return 0;
  return static_cast<int64_t>(std::min<Word64>(Registry::instance().total_of(*counter), INT64_MAX));
}

void gwatt_int_gauge_set(gwatt_cell* cell, int64_t value) {
  set(cell, MetricKind::int_gauge, static_cast<Word64>(value));
}

int64_t gwatt_int_gauge_value(const gwatt_cell* cell) {
  return static_cast<int64_t>(gauge_value(cell, MetricKind::int_gauge));
}

void gwatt_bool_gauge_set(gwatt_cell* cell, bool value) {
  set(cell, MetricKind::bool_gauge, value ? 1 : 0);
}

bool gwatt_bool_gauge_value(const gwatt_cell* cell) {
  return gauge_value(cell, MetricKind::bool_gauge) != 0;
}

void gwatt_gauge_set(gwatt_cell* cell, double value) {
  set(cell, MetricKind::gauge, as_word(value));
}

double gwatt_gauge_value(const gwatt_cell* cell) {
  return as_double(gauge_value(cell, MetricKind::gauge));
}

void gwatt_string_gauge_set(gwatt_cell* cell, const char* value, size_t size) {
  update(cell, MetricKind::string_gauge, value != nullptr || size == 0,
         [&](MetricSeries& gauge) { Registry::instance().set_text(gauge, {value, size}); });
}

gwatt_text* gwatt_string_gauge_value(const gwatt_cell* cell) {
  const MetricSeries* const gauge = of_kind(cell, MetricKind::string_gauge);
  return new_text([&] { return gauge != nullptr ? Registry::instance().text_of(*gauge) : ""; });
}

void gwatt_sampler_add(gwatt_cell* cell, double sample) {
  update(cell, MetricKind::sampler, !std::isnan(sample),
         [&](MetricSeries& sampler) { add_sample(sampler, sample); });
}

gwatt_histogram* gwatt_sampler_value(const gwatt_cell* cell) {
  const MetricSeries* const sampler = of_kind(cell, MetricKind::sampler);
  if (sampler == nullptr) return nullptr;
  return catch_errors(nullptr, [&]() -> gwatt_histogram* {
    const HistogramValue read = Registry::instance().histogram_of(*sampler);
    auto made = std::make_unique<OwnedHistogram>();
    made->limits = sampler->metric->definition.edges;
    made->limits.push_back(DBL_MAX);
    double num = 0;
    for (const Word64 count : read.counts)
      num += made->counts.emplace_back(static_cast<double>(count));
    static_cast<gwatt_histogram&>(*made) = {read.min,
                                            read.max,
                                            num,
                                            read.sum,
                                            read.sum_squares,
                                            made->counts.size(),
                                            made->limits.data(),
                                            made->counts.data()};
    return made.release();
  });
}

void gwatt_histogram_free(gwatt_histogram* histogram) {
  delete static_cast<OwnedHistogram*>(histogram);
}

void gwatt_exponential_edges(double scale, double growth_factor, size_t count, double* edges) {
  for (double& edge : std::span(edges, count)) edge = std::exchange(scale, scale * growth_factor);
}

int64_t gwatt_timer_start() { return microseconds(); }

int64_t gwatt_timer_elapsed(int64_t start) { return microseconds_since(start); }

bool gwatt_metrics_write(bool (*write)(void*, const char*, size_t), void* context) {
  return catch_errors(nullptr, [&] {
    return write != nullptr && write_process_metrics([&](std::string_view piece) {
             return write(context, piece.data(), piece.size());
           });
  });
}

gwatt_text* gwatt_metrics_text() {
  return new_text([] {
    std::string whole;
    write_process_metrics([&](std::string_view piece) {
      whole += piece;
      return true;
    });
    return whole;
  });
}

gwatt_text* gwatt_metrics_job() {
  return new_text([] { return Registry::instance().sharing_state().job; });
}

gwatt_text* gwatt_metrics_sharing_problem() {
  return new_text([] { return Registry::instance().sharing_state().problem; });
}
