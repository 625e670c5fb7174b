#include "features/tune/statistics.hpp"

#include "features/report/summary.hpp"

namespace gwatt::app {

// Past the table, t is within 1 % of the curve.
double t_factor(std::size_t freedom) {
  constexpr std::array table{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
  return freedom <= table.size() ? table.at(freedom - 1)
                                 : 1.96 + 2.6 / static_cast<double>(freedom);
}

Estimate Estimate::of(const std::vector<Value>& runs) {
  if (runs.empty()) return {};
  const Spread spread = Spread::of(runs);
  if (runs.size() < 2 || !spread.mean.present()) return {spread.mean, spread.stdev};
  const double root = std::sqrt(static_cast<double>(runs.size()));
  return {spread.mean, rounded(scaled(spread.stdev, t_factor(runs.size() - 1), root), 1e6)};
}

bool Estimate::overlaps(const Estimate& other) const {
  const auto distance = sum(mean, scaled(other.mean, -1)).number();
  const auto own = error.number();
  const auto theirs = other.error.number();
  return distance && own && theirs && std::abs(*distance) <= std::hypot(*own, *theirs);
}

}  // namespace gwatt::app
