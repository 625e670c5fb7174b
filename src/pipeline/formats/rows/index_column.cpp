#include "pipeline/formats/rows/index_column.hpp"

#include <numeric>

namespace gwatt::app::logs {
namespace {

// Machines with more GPUs than this are rare, so a higher index must show that it is one.
constexpr double usual_max_gpus = 16;

double first_index(const Row& row) { return row.gpu[GpuField::gpu].number_or(0); }
double second_index(const Row& row) { return row.other_index.number_or(HUGE_VAL); }

// Returns after how many rows the first row's index comes again, or the number of rows.
std::ptrdiff_t period_of(const RowRange& rows, double (*index)(const Row&)) {
  return std::ranges::find(rows.next(), index(rows.front()), index) - rows.begin();
}

// Returns whether the indices count up and start again.
bool is_cyclic(const RowRange& rows, double (*index)(const Row&)) {
  const RowRange call(rows.begin(), rows.begin() + period_of(rows, index));
  return std::ranges::is_sorted(call, {}, index) && index(call.front()) >= 0 &&
         std::ranges::all_of(rows,
                             [&](const Row& row) { return contains(call, index(row), index); });
}

bool numbers_gpus(const RowRange& rows) {
  const auto is_earlier = [](const Row& one, const Row& next) {
    return std::abs(next.time.seconds().value_or(0) - one.time.seconds().value_or(0)) >= 0.9;
  };
  const auto all_neighbours = [&](const auto& holds) {
    return std::ranges::adjacent_find(rows, std::not_fn(holds)) == rows.end();
  };
  const bool counts_up = all_neighbours(
      [](const Row& one, const Row& next) { return first_index(next) == first_index(one) + 1; });
  const bool is_one_call = rows.front().time.seconds() && !is_earlier(rows.front(), rows.back());
  const auto count = static_cast<double>(rows.size());
  if (counts_up)
    return is_one_call || count < 3 || (count <= usual_max_gpus && !all_neighbours(is_earlier));
  const bool are_low =
      std::ranges::all_of(rows, [](const Row& row) { return first_index(row) < usual_max_gpus; });
  // GPUs may come and go, but a call still lists them in order.
  const auto rising = std::inner_product(rows.begin() + 1, rows.end(), rows.begin(), 0, std::plus(),
                                         [](const Row& next, const Row& one) {
                                           return first_index(next) == first_index(one) + 1 ? 1 : 0;
                                         });
  const bool have_own_times = !rows.front().time.seconds() || all_neighbours(is_earlier);
  return are_low || !have_own_times || 2 * rising >= count ||
         (period_of(rows, first_index) < std::ssize(rows) && is_cyclic(rows, first_index));
}

}  // namespace

IndexColumn find_index_column(const RowRange& rows) {
  const bool has_second =
      std::ranges::all_of(rows, [](const Row& row) { return second_index(row) < 64; }) &&
      is_cyclic(rows, second_index);
  const bool is_first_constant = std::ranges::all_of(
      rows, [&](const Row& row) { return first_index(row) == first_index(rows.front()); });
  const std::ptrdiff_t period = period_of(rows, second_index);
  const bool is_first_unique = period_of(rows, first_index) == std::ssize(rows);
  if (has_second && period > 1 &&
      (is_first_constant || (is_first_unique && period < std::ssize(rows))))
    return IndexColumn::second;
  if (numbers_gpus(rows)) return IndexColumn::first;
  return has_second ? IndexColumn::second : IndexColumn::none;
}

}  // namespace gwatt::app::logs
