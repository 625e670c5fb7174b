#include "lib/metrics/inherited_totals.hpp"

#include <map>

namespace gwatt::metrics {
namespace {

constexpr std::size_t inherited_rows_per_max_series = 4;
constexpr std::size_t max_inherited_bytes = max_worker_file_size / 4;

std::size_t bytes_in_file(const SeriesRow& row) {
  return sizeof(RecordHeader) + sizeof(SeriesRecordHeader) + row.values.size() +
         (row.totals.size() + 1) * sizeof(Word64);
}

void inherit_table(const MetricTable& table, WorkerFileWriter& writer, std::size_t& bytes_left) {
  const MetricDefinition& definition = table.definition();
  const std::uint32_t metric = writer.add_metric(definition);
  std::size_t rows_left = inherited_rows_per_max_series * definition.max_series;
  std::vector<Word64> overflow;
  for (const SeriesRow& row : table.rows()) {
    if (!row.is_overflow && rows_left > 0 && bytes_in_file(row) <= bytes_left) {
      writer.add_series({metric, SeriesRecordHeader::no_slot, 0}, row.values, row.totals);
      bytes_left -= bytes_in_file(row);
      --rows_left;
    } else {
      overflow.resize(row.totals.size());
      add_totals(overflow, row.totals);
    }
  }
  if (!overflow.empty()) writer.add_series({metric, SeriesRecordHeader::no_slot, 1}, "", overflow);
}

}  // namespace

void inherit_totals(const std::vector<MetricTable>& tables, WorkerFileWriter& writer) {
  // The smallest metrics go first, so that a metric with too many series loses only its own.
  std::multimap<std::size_t, const MetricTable*> by_size;
  for (const MetricTable& table : tables) {
    std::size_t size = 0;
    for (const SeriesRow& row : table.rows()) size += bytes_in_file(row);
    if (is_cumulative(table.definition().kind)) by_size.emplace(size, &table);
  }
  std::size_t bytes_left = max_inherited_bytes;
  for (const auto& [size, table] : by_size) inherit_table(*table, writer, bytes_left);
}

}  // namespace gwatt::metrics
