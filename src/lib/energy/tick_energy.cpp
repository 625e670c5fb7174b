#include "lib/energy/tick_energy.hpp"

namespace gwatt::energy {

Value TickEnergy::add(const Value& watts, const Value& counter, std::optional<double> seconds) {
  constexpr double max_watts = 1e5;
  const Value mean_watts = scaled(sum(watts, std::exchange(last_watts_, watts)), 0.5);
  const auto growth = sum(counter, scaled(std::exchange(last_counter_, counter), -1)).number();
  const double credited_ahead = std::exchange(credited_ahead_, 0);
  if (!seconds) return Reason::pending;
  Value by_power = scaled(mean_watts, *seconds);
  if (growth == 0.0) {
    credited_ahead_ = credited_ahead + by_power.number_or(0);
    return by_power.number_or(0);
  }
  // A counter that resumes without making up for its standstill has lost that time.
  if (!growth || *growth < credited_ahead / 2 ||
      *growth - credited_ahead > max_watts * std::max(*seconds, 1.0)) {
    return by_power;
  }
  credited_ahead_ = std::max(credited_ahead - *growth, 0.0);
  return std::max(*growth - credited_ahead, 0.0);
}

}  // namespace gwatt::energy
