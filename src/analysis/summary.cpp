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

UserSummary Summary::all_users() const {
  UserSummary all;
  for (const auto member : {&UserSummary::held, &UserSummary::busy, &UserSummary::energy,
                            &UserSummary::idle_energy, &UserSummary::unmeasured}) {
    Value& total = all.*member;
    if (users.empty()) total = 0.0;
    for (const UserSummary& user : users) {
      if ((user.*member).present()) total = sum(total.number().value_or(0), user.*member);
    }
  }
  return all;
}

}  // namespace gwatt::analysis
