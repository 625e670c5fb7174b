#include "work_kinds.hpp"

#include <algorithm>

namespace gwatt::sim {
namespace {

constexpr double ridge_voltage = 0.72;  // Relative to the voltage at the highest clock.
// Over the highest few clocks, until the cores' power has fallen to this, all power follows it.
constexpr double memory_level = 0.94;

}  // namespace

Response WorkKind::at(const GpuModel& model, unsigned clock, double intensity) const {
  const double rate = static_cast<double>(clock) / model.max_clock;
  const double kernel_time =
      1 + clock_share * (1 / rate - 1) + knee_share * std::max(0.0, knee / rate - 1);
  const double step_time = std::max(1.0, duty * kernel_time);
  const double busy = duty * kernel_time / step_time;

  const double above_ridge = std::max(0.0, static_cast<double>(clock) - model.ridge_clock) /
                             (model.max_clock - model.ridge_clock);
  const double voltage = ridge_voltage + (1 - ridge_voltage) * above_ridge;
  const double cores = rate * voltage * voltage;
  const double memory = std::max(cores, memory_level / kernel_time);
  const double level = (1 - memory_share) * cores + memory_share * memory;
  return {step_time, busy, model.work_watts * intensity * power * busy * level};
}

}  // namespace gwatt::sim
