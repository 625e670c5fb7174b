#include "physics.hpp"

#include <algorithm>
#include <cmath>

namespace gwatt::sim {
namespace {

constexpr std::uint64_t idle = 0x1, clock_setting = 0x2, power_cap = 0x4;

OperatingPoint point_of(const GpuModel& model, const Load& load, const Response& response,
                        unsigned clock, std::uint64_t reasons) {
  return {clock, model.idle_watts + load.busy * load.heat * response.watts, reasons,
          load.busy * response.busy, response.seconds};
}

// A sweep of limits has no clocks, so the clock is shown as falling with the rate of work.
OperatingPoint point_on_limit_sweep(const Curve& curve, const GpuModel& model, double limit,
                                    const Load& load) {
  const Response response = curve.at(model, limit);
  const double loss =
      std::max(0.0, 1 - curve.at(model, model.max_limit).seconds / response.seconds);
  const auto steps = static_cast<unsigned>(loss * (model.max_clock - model.min_clock) / clock_step);
  return point_of(model, load, response, model.max_clock - steps * clock_step,
                  steps > 0 ? power_cap : 0);
}

Totals integrate_in_steps(const Config& config, unsigned gpu, const Conditions& conditions,
                          double from, double to) {
  Totals totals;
  while (from < to) {
    const double end = std::min(load_lasts_until(config, gpu, from), to);
    const Load load = load_at(config, gpu, from, conditions.has_real_work);
    const OperatingPoint point = operating_point(config, gpu, conditions.controls, load);
    const double capped = (point.reasons & power_cap) != 0 ? 1 : 0;
    totals.add({point.watts, capped, point.busy, point.busy * load.intensity}, end - from);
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

OperatingPoint operating_point(const Config& config, unsigned gpu, const Controls& controls,
                               const Load& load) {
  const GpuModel& model = config.machine.model_of(gpu);
  if (load.busy == 0) {
    // A GPU that is held above its lowest clock does not count as idle.
    const bool is_held_up = controls.lowest_clock > model.min_clock;
    return {std::max(model.min_clock, controls.lowest_clock), model.idle_watts,
            is_held_up ? 0 : idle};
  }
  const double limit = power_limit(model, controls);
  if (config.curve && config.curve->sweeps_limit())
    return point_on_limit_sweep(*config.curve, model, limit, load);
  const auto point_at = [&](unsigned clock, std::uint64_t reasons) {
    const Response response = config.curve ? config.curve->at(model, clock)
                                           : config.work.at(model, clock, load.intensity);
    return point_of(model, load, response, clock, reasons);
  };
  OperatingPoint point = controls.highest_clock != 0
                             ? point_at(controls.highest_clock, clock_setting)
                             : point_at(model.max_clock, 0);
  while (limit > 0 && point.clock >= model.min_clock + clock_step && point.watts > limit)
    point = point_at(point.clock - clock_step, power_cap);
  return point;
}

double speed(const Config& config, unsigned gpu, const Controls& controls, const Load& load) {
  return operating_point(config, gpu, {}, load).step_seconds /
         operating_point(config, gpu, controls, load).step_seconds;
}

Totals integrate(const Config& config, unsigned gpu, const Conditions& conditions, double from,
                 double to) {
  Totals totals;
  while (from < to) {
    const double end = std::min(load_repeats_until(config, gpu, from), to);
    const double cycles = std::floor((end - from) / cycle_seconds);
    if (cycles > 0)
      totals.add(integrate_in_steps(config, gpu, conditions, from, from + cycle_seconds), cycles);
    totals.add(integrate_in_steps(config, gpu, conditions, from + cycles * cycle_seconds, end), 1);
    from = end;
  }
  return totals;
}

}  // namespace gwatt::sim
