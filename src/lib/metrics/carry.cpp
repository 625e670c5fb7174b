#include "lib/metrics/carry.hpp"

#include <map>

namespace gwatt::metrics {
namespace {

constexpr std::size_t carried_per_max_series = 4;
constexpr std::size_t most_carried_bytes = largest_seat_file / 4;

std::size_t bytes_in_file(const Row& row) {
  return sizeof(RecordHeader) + sizeof(SeriesHead) + row.values.size() +
         (row.totals.size() + 1) * sizeof(Word);
}

void carry(const Table& table, SeatWriter& writer, std::size_t& bytes_left) {
  const Definition& definition = table.definition();
  const std::uint32_t metric = writer.add_metric(definition);
  std::size_t rows_left = carried_per_max_series * definition.max_series;
  std::vector<Word> overflow;
  for (const Row& row : table.rows()) {
    if (!row.is_overflow && rows_left > 0 && bytes_in_file(row) <= bytes_left) {
      writer.add_series({metric, SeriesHead::no_slot, 0}, row.values, row.totals);
      bytes_left -= bytes_in_file(row);
      --rows_left;
    } else {
      overflow.resize(row.totals.size());
      add_totals(overflow, row.totals);
    }
  }
  if (!overflow.empty()) writer.add_series({metric, SeriesHead::no_slot, 1}, "", overflow);
}

}  // namespace

void carry_totals(const std::vector<Table>& tables, SeatWriter& writer) {
  // The smallest go first, so that a flooded metric costs only its own series.
  std::multimap<std::size_t, const Table*> by_size;
  for (const Table& table : tables) {
    std::size_t size = 0;
    for (const Row& row : table.rows()) size += bytes_in_file(row);
    if (adds_up(table.definition().kind)) by_size.emplace(size, &table);
  }
  std::size_t bytes_left = most_carried_bytes;
  for (const auto& [size, table] : by_size) carry(*table, writer, bytes_left);
}

}  // namespace gwatt::metrics
