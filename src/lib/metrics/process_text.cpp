#include "lib/metrics/registry.hpp"

#include "lib/metrics/exposition.hpp"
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
        duplicate_totals_(totals_.size()) {
    text::append_family_header(out, metric.names.metric, metric.names.type,
                               help_of(metric.definition));
  }

  /// Writes series until the text fills a piece. Returns whether any series are left.
  bool write_some(const PageCopies& pages) {
    for (; next_ < metric_.series.size() && out_.size() < piece_size; ++next_) {
      const MetricSeries& series = *metric_.series[next_];
      // The series are prefetched, since they leave the cache between two scrapes.
      if (next_ + 32 < metric_.series.size()) {
        __builtin_prefetch(&metric_.series[next_ + 32]->labels);
        __builtin_prefetch(metric_.series[next_ + 16]->labels.data());
      }
      if (series.is_duplicate) continue;
      if (is_cumulative(series.kind)) {
        write_totals(series, pages);
      } else {
        write_gauge(series);
      }
    }
    return next_ < metric_.series.size();
  }

 private:
  void write_totals(const MetricSeries& series, const PageCopies& pages) {
    pages.read_totals(series.slot, totals_);
    for (const MetricSeries* duplicate = series.next_duplicate; duplicate != nullptr;
         duplicate = duplicate->next_duplicate) {
      pages.read_totals(duplicate->slot, duplicate_totals_);
      add_totals(totals_, duplicate_totals_);
    }
    writer_.write(series.labels, totals_, "");
  }

  void write_gauge(const MetricSeries& series) {
    const MetricSeries* set = &series;
    while (set != nullptr && set->shared_in == 0) set = set->next_duplicate;
    if (set == nullptr) return;
    totals_.front() = set->gauge;
    writer_.write(series.labels, totals_, text::utf8_prefix(set->text, max_shared_text_size));
  }

  const Metric& metric_;
  std::string& out_;
  SeriesWriter writer_;
  std::vector<Word64> totals_;
  std::vector<Word64> duplicate_totals_;
  std::size_t next_ = 0;
};

}  // namespace

bool write_process_metrics(const std::function<bool(std::string_view)>& write) {
  Registry& registry = Registry::instance();
  std::string piece;
  for (const Metric* const metric : registry.current_metrics()) {
    MetricWriter writer(*metric, piece);
    while (registry.read_pages([&](const PageCopies& pages) { return writer.write_some(pages); })) {
      if (!write(piece)) return false;
      piece.clear();
    }
  }
  return piece.empty() || write(piece);
}

}  // namespace gwatt::metrics
