#include "physics.hpp"

#include <algorithm>
#include <cmath>

namespace gwatt::sim {
namespace {

constexpr double ridge_voltage = 0.72;  // Relative to the voltage at the highest clock.
constexpr std::uint64_t idle = 0x1, clock_setting = 0x2, power_cap = 0x4;

double watts_at(const GpuModel& model, const Load& load, unsigned clock) {
  const double above_ridge = std::max(0.0, static_cast<double>(clock) - model.ridge_clock) /
                             (model.max_clock - model.ridge_clock);
  const double voltage = ridge_voltage + (1 - ridge_voltage) * above_ridge;
  const double work = load.busy * load.intensity * model.work_watts;
  return model.idle_watts + work * clock / model.max_clock * voltage * voltage;
}

Totals integrate_in_steps(const Config& config, unsigned gpu, const Controls& controls, double from,
                          double to) {
  Totals totals;
  while (from < to) {
    const double end = std::min(load_lasts_until(config, gpu, from), to);
    const Load load = load_at(config, gpu, from);
    const OperatingPoint point = operating_point(config.machine.model_of(gpu), controls, load);
    const double capped = (point.reasons & power_cap) != 0 ? 1 : 0;
    totals.add({point.watts, capped, load.busy, load.busy * load.intensity}, end - from);
    from = end;
  }
  return totals;
}

}  // namespace

void Totals::add(const Totals& other, double times) {
  joules += other.joules * times;
  capped_seconds += other.capped_seconds * times;
  busy_seconds += other.busy_seconds * times;
  work_seconds += other.work_seconds * times;
}

double power_limit(const GpuModel& model, const Controls& controls) {
  return controls.limit_milliwatts != 0 ? controls.limit_milliwatts / 1000.0 : model.max_limit;
}

OperatingPoint operating_point(const GpuModel& model, const Controls& controls, const Load& load) {
  const bool locked = controls.highest_clock != 0;
  if (load.busy == 0) {
    // A GPU that is held above its lowest clock does not count as idle.
    const bool is_held_up = controls.lowest_clock > model.min_clock;
    return {std::max(model.min_clock, controls.lowest_clock), model.idle_watts,
            is_held_up ? 0 : idle};
  }
  OperatingPoint point{locked ? controls.highest_clock : model.max_clock, 0,
                       locked ? clock_setting : 0};
  const double limit = power_limit(model, controls);
  while (limit > 0 && point.clock > model.min_clock && watts_at(model, load, point.clock) > limit) {
    point.clock -= clock_step;
    point.reasons = power_cap;
  }
  point.watts = watts_at(model, load, point.clock);
  return point;
}

Totals integrate(const Config& config, unsigned gpu, const Controls& controls, double from,
                 double to) {
  if (config.claimed_load) return integrate_in_steps(config, gpu, controls, from, to);
  const double cycles = std::floor(std::max(to - from, 0.0) / cycle_seconds);
  Totals totals = integrate_in_steps(config, gpu, controls, from + cycles * cycle_seconds, to);
  if (cycles > 0) totals.add(integrate_in_steps(config, gpu, controls, 0, cycle_seconds), cycles);
  return totals;
}

}  // namespace gwatt::sim
