#include "analysis/summary.hpp"

namespace gwatt::analysis {
namespace {

template <class Pick>
Spread spread_of(const std::vector<RunSummary>& runs, const Pick& pick) {
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (const RunSummary& run : runs) {
    const Value value = pick(run.measurement);
    const auto number = value.number();
    if (!number) return {value, value};
    const double distance = *number - mean;
    mean += distance / ++count;
    squares += distance * (*number - mean);
  }
  return {rounded(mean, 1e6), rounded(std::sqrt(squares / (count - 1)), 1e6)};
}

}  // namespace

std::optional<Repeats> Summary::repeats() const {
  if (runs.size() < 2) return std::nullopt;
  using energy::Measurement;
  return Repeats{spread_of(runs, [](const Measurement& run) { return run.duration; }),
                 spread_of(runs, [](const Measurement& run) { return run.total().energy; }),
                 spread_of(runs, [&](const Measurement& run) { return used(run).energy; })};
}

}  // namespace gwatt::analysis
