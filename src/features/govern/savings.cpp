#include "features/govern/savings.hpp"

namespace gwatt::app {
namespace {

// A setting that has not been measured may have changed the energy by this share, either way.
constexpr double unknown_energy_error = 0.2;

// If clients wait for their answers, a slower server works for longer. If they do not, it has
// larger batches instead, and saves as much energy as power. The truth lies between the two.
Effect with_any_demand(Effect effect) {
  const double half = (1 + effect.extra_energy) * (1 - 1 / (1 + effect.slowdown)) / 2;
  effect.extra_energy -= half;
  effect.energy_error += std::abs(half);
  return effect;
}

// Unmeasured time may have been slowed by anything from nothing to the worst case.
Savings savings_of(const SettingUse& use, const Effect& effect) {
  const double slower = 1 + effect.slowdown, dearer = 1 + effect.extra_energy;
  const double unmeasured = std::min(use.unmeasured_seconds / use.seconds, 1.0);
  const double measured_time = (1 - unmeasured) * use.work_time;
  const double half =
      unmeasured * use.work_time * (1 - 1 / std::max(slower, 1 + use.worst_slowdown)) / 2;
  const double saved = use.joules * (1 / dearer - 1);
  return {measured_time * (1 - 1 / slower) + half,
          measured_time * effect.slowdown_error / (slower * slower) + half,
          saved > 0 ? saved * (1 - unmeasured) : saved,
          use.joules * effect.energy_error / (dearer * dearer) +
              unmeasured * std::max(std::abs(saved), unknown_energy_error * use.joules),
          half};
}

}  // namespace

void Savings::add(const Savings& other) {
  lost_time += other.lost_time;
  lost_time_error += other.lost_time_error;
  unmeasured_error += other.unmeasured_error;
  joules += other.joules;
  joules_error += other.joules_error;
}

Savings savings_of(const SettingUses& uses, const Effects& effects, bool is_server) {
  Savings all;
  for (const auto& [setting, use] : uses) {
    if (setting.empty() || use.seconds <= 0) continue;
    const auto known = effects.find(setting);
    if (known == effects.end()) {
      all.add(savings_of({use.seconds, use.joules, use.work_time, use.seconds, use.worst_slowdown},
                         {}));
    } else {
      all.add(savings_of(use, is_server ? with_any_demand(known->second) : known->second));
    }
  }
  return all;
}

}  // namespace gwatt::app
