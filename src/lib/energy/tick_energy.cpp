#include "lib/energy/tick_energy.hpp"
#include <algorithm>
#include <utility>

namespace gwatt::energy {

Value TickEnergy::add(const Value& watts, const Value& counter, std::optional<double> seconds) {
  constexpr double most_watts = 1e5;
  const Value mean_watts = scaled(sum(watts, std::exchange(last_watts_, watts)), 0.5);
  const auto growth = sum(counter, scaled(std::exchange(last_counter_, counter), -1)).number();
  const double advance = std::exchange(advance_, 0);
  if (!seconds) return Reason::pending;
  Value by_power = scaled(mean_watts, *seconds);
  if (growth == 0.0) {
    advance_ = advance + by_power.number().value_or(0);
    return by_power.number().value_or(0);
  }
  // A counter that goes on without making up for its standstill has lost that time.
  if (!growth || *growth < advance / 2 ||
      *growth - advance > most_watts * std::max(*seconds, 1.0)) {
    return by_power;
  }
  advance_ = std::max(advance - *growth, 0.0);
  return std::max(*growth - advance, 0.0);
}

}  // namespace gwatt::energy
