#include "lib/metrics/own_text.hpp"

#include "lib/metrics/exposition.hpp"
#include "lib/metrics/registry.hpp"
#include "lib/text/prometheus.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t piece_size = 32768;

class MetricWriter {
 public:
  MetricWriter(const Metric& metric, std::string& out)
      : metric_(metric),
        out_(out),
        writer_(out, metric.names.metric, metric.definition),
        totals_(total_count(metric.definition)),
        twins_totals_(totals_.size()) {
    text::append_family_header(out, metric.names.metric, metric.names.type,
                               help_of(metric.definition));
  }

  /// Goes on until the text is a piece long. Tells whether series are left.
  bool write_some(const Pages& pages) {
    for (; next_ < metric_.series.size() && out_.size() < piece_size; ++next_) {
      const Series& series = *metric_.series[next_];
      // Between two scrapes the series leave the cache.
      if (next_ + 32 < metric_.series.size()) {
        __builtin_prefetch(&metric_.series[next_ + 32]->labels);
        __builtin_prefetch(metric_.series[next_ + 16]->labels.data());
      }
      if (series.is_twin) continue;
      if (adds_up(series.kind)) {
        write_totals(series, pages);
      } else {
        write_gauge(series);
      }
    }
    return next_ < metric_.series.size();
  }

 private:
  void write_totals(const Series& series, const Pages& pages) {
    pages.read_totals(series.slot, totals_);
    for (const Series* twin = series.next_twin; twin != nullptr; twin = twin->next_twin) {
      pages.read_totals(twin->slot, twins_totals_);
      add_totals(totals_, twins_totals_);
    }
    writer_.write(series.labels, totals_, "");
  }

  void write_gauge(const Series& series) {
    const Series* set = &series;
    while (set != nullptr && set->shared_in == 0) set = set->next_twin;
    if (set == nullptr) return;
    totals_.front() = set->gauge;
    writer_.write(series.labels, totals_, text::utf8_prefix(set->text, longest_shared_text));
  }

  const Metric& metric_;
  std::string& out_;
  SeriesWriter writer_;
  std::vector<Word> totals_;
  std::vector<Word> twins_totals_;
  std::size_t next_ = 0;
};

}  // namespace

bool write_own_text(const std::function<bool(std::string_view)>& write) {
  Registry& registry = Registry::instance();
  std::string piece;
  for (const Metric* const metric : registry.current_metrics()) {
    MetricWriter writer(*metric, piece);
    while (registry.read_pages([&](const Pages& pages) { return writer.write_some(pages); })) {
      if (!write(piece)) return false;
      piece.clear();
    }
  }
  return piece.empty() || write(piece);
}

}  // namespace gwatt::metrics
