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

  // Two groups may be two runs with the same number of samples.
  [[nodiscard]] bool are_calls() const {
    return is_regular && count >= 3 && usual_size > 1 && usual_size <= max_rows_of_a_call;
  }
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
std::size_t period_of_models(const RowRange& rows) {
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

  const auto bursts_within = [&](double seconds) {
    return groups_of(times.size(), [&](std::size_t row) { return steps[row - 1] > seconds; });
  };
  const double limit = std::min(between_calls / 2, max_seconds_within_call);
  const RowGroups bursts = bursts_within(limit);
  // Without persistence mode, nvidia-smi can take a second for each GPU.
  if (const RowGroups slow = bursts_within(between_calls / 2);
      bursts.usual_size == 1 && slow.are_calls() && median <= 2)
    return {slow.usual_size, Certainty::ambiguous};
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

RowGroups calls_in(const RowRange& rows) {
  return groups_of(rows.size(), [&](std::size_t row) {
    return rows[static_cast<std::ptrdiff_t>(row)].begins_call;
  });
}

// `count` is that of the machine even under `-i`, and people's own may count samples.
std::size_t count_in_column(const RowRange& rows) {
  const Value& given = rows.front().gpu_count;
  const bool is_constant =
      std::ranges::all_of(rows, [&](const Row& row) { return row.gpu_count == given; });
  return is_constant ? static_cast<std::size_t>(given.number_or(0)) : 0;
}

}  // namespace

GpuCount count_gpus(const RowRange& rows) {
  if (rows.size() == 1) return {};
  std::vector<double> times;
  for (const Row& row : rows) {
    if (const auto seconds = row.time.seconds()) times.push_back(*seconds);
  }
  const GpuCount found =
      times.size() == rows.size() ? count_by_times(times) : GpuCount{1, Certainty::assumed};
  const bool is_sure = found.certainty == Certainty::sure;
  if (is_sure && found.count > 1) return found;
  const RowGroups calls = calls_in(rows);
  if (calls.are_calls())
    return {calls.usual_size, is_sure ? Certainty::ambiguous : Certainty::sure};
  if (calls.is_regular && calls.usual_size == 1) return {};
  if (const std::size_t given = count_in_column(rows);
      given > 0 && !is_sure && (found.certainty == Certainty::assumed || found.count % given == 0))
    return {given};
  const std::size_t models = period_of_models(rows);
  if (models == 1) return found;
  return {found.count % models == 0 ? found.count : models};
}

std::optional<RowRange> first_run_of(const RowRange& rows) {
  RowRange run(rows.begin(), std::find_if(rows.begin() + 1, rows.end(),
                                          [](const Row& row) { return row.begins_call; }));
  const GpuCount own = count_gpus(run);
  if (own.certainty != Certainty::sure || run.size() < 2 * own.count || calls_in(rows).are_calls())
    return std::nullopt;
  return run;
}

}  // namespace gwatt::app::logs
