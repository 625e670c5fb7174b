#include "lib/energy/job_usage.hpp"

#include <algorithm>
#include <cmath>

namespace gwatt::energy {

void UsageSums::add(const UsageSums& other, double times) {
  for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += other.sums_[i] * times;
}

void UsageTrace::add(double time, const UsageSums& rates) {
  UsagePoint point{time, rates, {}};
  if (points_.empty()) {
    first_ = point;
  } else {
    point.sums = between(points_.back(), point, time);
  }
  points_.push_back(point);
}

UsageSums UsageTrace::between(const UsagePoint& before, const UsagePoint& after, double time) {
  const double middle = (before.time + after.time) / 2;
  UsageSums sums = before.sums;
  sums.add(before.rates, std::min(time, middle) - before.time);
  sums.add(after.rates, std::max(time - middle, 0.0));
  // The share may have changed at any moment between the two readings.
  const auto share = [](const UsagePoint& point) {
    return point.rates[UsageTerm::others] / point.rates[UsageTerm::all];
  };
  sums[UsageTerm::others_error] +=
      std::abs(share(after) - share(before)) *
      std::max(before.rates[UsageTerm::all], after.rates[UsageTerm::all]) * (time - before.time) /
      2;
  return sums;
}

std::optional<UsageSums> UsageTrace::checkpoint(double time) const {
  if (points_.empty()) return std::nullopt;
  const auto after = std::ranges::upper_bound(points_, time, {}, &UsagePoint::time);
  if (after != points_.begin() && after != points_.end())
    return between(*std::prev(after), *after, time);
  const UsagePoint& nearest = after == points_.end() ? points_.back()
                              : time < first_.time   ? first_
                                                     : points_.front();
  UsageSums sums = nearest.sums;
  sums.add(nearest.rates, time - nearest.time);
  return sums;
}

void UsageTrace::forget_before(double time) {
  while (points_.size() > 1 && points_[1].time <= time) points_.pop_front();
}

}  // namespace gwatt::energy
