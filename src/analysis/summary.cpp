#include "analysis/summary.hpp"

namespace gwatt::analysis {
namespace {

template <class Pick>
Spread spread_of(const std::vector<RunSummary>& runs, const Pick& pick) {
  std::vector<Value> values;
  values.reserve(runs.size());
  for (const RunSummary& run : runs) values.push_back(pick(run.measurement));
  return Spread::of(values);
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
