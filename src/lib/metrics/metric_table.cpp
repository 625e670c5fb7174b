#include "lib/metrics/metric_table.hpp"

#include <algorithm>
#include <numeric>

#include "lib/metrics/exposition.hpp"
#include "lib/metrics/pages.hpp"
#include "lib/model/generic.hpp"
#include "lib/text/prometheus.hpp"

namespace gwatt::metrics {

std::size_t SeriesRow::memory_size() const {
  constexpr std::size_t bookkeeping = 128;
  return sizeof(SeriesRow) + bookkeeping + values.size() + labels.size() +
         (sorted_labels ? sorted_labels->size() : 0) + text.size() + totals.size() * sizeof(Word64);
}

MetricTable::MetricTable(MetricDefinition definition)
    : definition_(std::move(definition)),
      names_(definition_),
      labels_by_name_(names_.labels.size()) {
  std::iota(labels_by_name_.begin(), labels_by_name_.end(), 0);
  std::ranges::sort(labels_by_name_, {},
                    [&](std::size_t label) { return std::string_view(names_.labels[label]); });
}

SeriesRow MetricTable::labelled_row(std::span<const std::string_view> values) const {
  SeriesRow row;
  row.labels = label_text(names_, values);
  if (std::ranges::is_sorted(labels_by_name_) && !contains(values, "")) return row;
  std::string& sorted = row.sorted_labels.emplace();
  for (const std::size_t label : labels_by_name_) {
    if (!values[label].empty()) text::append_label(sorted, names_.labels[label], values[label]);
  }
  return row;
}

void MetricTable::update_definition(const MetricDefinition& later) {
  definition_.description = later.description;
  definition_.max_series = std::max(definition_.max_series, later.max_series);
}

void MetricTable::add(SeriesRow row) {
  const auto known = by_identity_.find(row.identity());
  if (known == by_identity_.end()) {
    SeriesRow& added = rows_.emplace_back(std::move(row));
    by_identity_.emplace(added.identity(), &added);
  } else if (is_cumulative(definition_.kind)) {
    add_totals(known->second->totals, row.totals);
  } else {
    known->second->totals = std::move(row.totals);
    known->second->text = std::move(row.text);
  }
}

}  // namespace gwatt::metrics
