#include "pipeline/formats/rows/gpu_count.hpp"

#include <map>

namespace gwatt::app::logs {
namespace {

using Certainty = GpuCount::Certainty;

// A longer run of rows is taken to be one GPU over time.
constexpr std::size_t max_rows_of_a_call = 16;
constexpr double max_seconds_within_call = 0.5, usual_seconds_within_call = 0.05;

struct RowGroups {
  std::size_t count = 0, usual_size = 1;
  bool is_regular = false;  ///< Nearly all have the usual size.
};

// The last group may be cut short, and so may the first.
template <class BeginsGroup>
RowGroups groups_of(std::size_t rows, const BeginsGroup& begins_group) {
  std::vector<std::size_t> sizes{1};
  for (std::size_t row = 1; row < rows; ++row)
    begins_group(row) ? sizes.push_back(1) : void(++sizes.back());
  std::map<std::size_t, std::size_t> rows_by_size;
  for (const std::size_t size : sizes) rows_by_size[size] += size;
  const std::size_t usual = std::ranges::max_element(rows_by_size, {}, [](const auto& entry) {
                              return entry.second;
                            })->first;
  const auto whole = std::ranges::count(sizes, usual);
  const auto fitting = whole + (sizes.front() < usual ? 1 : 0) + (sizes.back() < usual ? 1 : 0);
  return {sizes.size(), usual,
          5 * fitting >= 4 * std::ssize(sizes) && (whole > 1 || sizes.front() == usual)};
}

// Returns after how many rows the models and memory sizes repeat.
std::size_t period_of_models(const std::deque<Row>& rows) {
  const auto is_same_model = [](const Row& one, const Row& other) {
    return std::ranges::all_of(std::array{GpuField::name, GpuField::mem_total},
                               [&](GpuField field) {
                                 return one.gpu[field] == other.gpu[field] ||
                                        !one.gpu[field].present() || !other.gpu[field].present();
                               });
  };
  for (std::size_t period = 1; period <= max_rows_of_a_call; ++period) {
    const auto later = rows.begin() + static_cast<std::ptrdiff_t>(std::min(period, rows.size()));
    if (std::equal(later, rows.end(), rows.begin(), is_same_model)) return period;
  }
  return 1;
}

GpuCount count_by_times(const std::vector<double>& times) {
  std::vector<double> steps;
  for (std::size_t row = 1; row < times.size(); ++row)
    steps.push_back(std::abs(times[row] - times[row - 1]));
  std::vector<double> sorted = steps;
  std::ranges::sort(sorted);
  const double median = sorted[(sorted.size() - 1) / 2],
               between_calls = sorted[sorted.size() * 24 / 25];
  const bool has_fractions =
      std::ranges::any_of(times, [](double time) { return time != std::floor(time); });
  if (sorted.back() < usual_seconds_within_call && times.size() <= max_rows_of_a_call)
    return {times.size(), has_fractions ? Certainty::sure : Certainty::ambiguous,
            max_seconds_within_call};

  const double limit = std::min(between_calls / 2, max_seconds_within_call);
  const RowGroups bursts =
      groups_of(times.size(), [&](std::size_t row) { return steps[row - 1] > limit; });
  if (bursts.usual_size == 1 || bursts.usual_size > max_rows_of_a_call)
    return {1, median >= 2 * usual_seconds_within_call ? Certainty::sure : Certainty::assumed};
  // Where times are whole seconds or minutes, the rows with one time may be a single GPU's.
  const bool may_be_rounded = !has_fractions && std::ranges::all_of(steps, [&](double step) {
    return std::fmod(step, 60) == 0;
  }) && std::fmod(times.front(), 60) == 0;
  const bool is_coarse =
      may_be_rounded || (!has_fractions && 2 * std::ranges::count(steps, 1.0) + 1 >=
                                               static_cast<std::ptrdiff_t>(bursts.count));
  if (bursts.is_regular)
    return {bursts.usual_size, is_coarse ? Certainty::ambiguous : Certainty::sure, limit};
  if (!is_coarse && median < between_calls / 10 && median < usual_seconds_within_call)
    return {bursts.usual_size, Certainty::ambiguous};
  return {1, Certainty::assumed};
}

}  // namespace

GpuCount count_gpus(const std::deque<Row>& rows) {
  if (const double given = rows.front().gpu_count.number_or(0); given >= 1)
    return {static_cast<std::size_t>(given)};
  if (rows.size() == 1) return {};
  std::vector<double> times;
  for (const Row& row : rows) {
    if (const auto seconds = row.time.seconds()) times.push_back(*seconds);
  }
  GpuCount found =
      times.size() == rows.size() ? count_by_times(times) : GpuCount{1, Certainty::assumed};
  if (found.certainty == Certainty::sure && found.count > 1) return found;
  const RowGroups calls =
      groups_of(rows.size(), [&](std::size_t row) { return rows[row].begins_call; });
  // Two groups may be two runs with the same number of samples.
  if (found.certainty != Certainty::sure && calls.is_regular &&
      calls.usual_size <= max_rows_of_a_call && calls.count >= (calls.usual_size > 1 ? 3U : 2U))
    return {calls.usual_size};
  const std::size_t models = period_of_models(rows);
  if (models == 1) return found;
  return {found.count % models == 0 ? found.count : models};
}

}  // namespace gwatt::app::logs
