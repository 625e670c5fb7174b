#include "lib/energy/job_use.hpp"

#include <algorithm>
#include <cmath>

namespace gwatt::energy {

void UseTally::add(const UseTally& other, double times) {
  for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += other.sums_[i] * times;
}

void UseTrace::add(double time, const UseTally& rates) {
  Point point{time, rates, {}};
  if (points_.empty()) {
    first_ = point;
  } else {
    point.sums = between(points_.back(), point, time);
  }
  points_.push_back(point);
}

UseTally UseTrace::between(const Point& before, const Point& after, double time) {
  const double middle = (before.time + after.time) / 2;
  UseTally sums = before.sums;
  sums.add(before.rates, std::min(time, middle) - before.time);
  sums.add(after.rates, std::max(time - middle, 0.0));
  // The share may have changed at any moment between the two readings.
  const auto share = [](const Point& point) {
    return point.rates[Use::others] / point.rates[Use::all];
  };
  sums[Use::doubt] += std::abs(share(after) - share(before)) *
                      std::max(before.rates[Use::all], after.rates[Use::all]) *
                      (time - before.time) / 2;
  return sums;
}

std::optional<UseTally> UseTrace::mark(double time) const {
  if (points_.empty()) return std::nullopt;
  const auto after = std::ranges::upper_bound(points_, time, {}, &Point::time);
  if (after != points_.begin() && after != points_.end())
    return between(*std::prev(after), *after, time);
  const Point& nearest = after == points_.end() ? points_.back()
                         : time < first_.time   ? first_
                                                : points_.front();
  UseTally sums = nearest.sums;
  sums.add(nearest.rates, time - nearest.time);
  return sums;
}

void UseTrace::forget_before(double time) {
  while (points_.size() > 1 && points_[1].time <= time) points_.pop_front();
}

}  // namespace gwatt::energy
