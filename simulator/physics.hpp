// The simulator's model of how a GPU's clock, power and energy follow from its load and settings.
#pragma once

#include <cstdint>

#include "workload.hpp"

namespace gwatt::sim {

/// The settings that an administrator has made. Zero means the default.
struct Controls {
  unsigned lowest_clock = 0, highest_clock = 0;
  unsigned limit_milliwatts = 0;
  unsigned persistence_off = 0;
};

struct OperatingPoint {
  unsigned clock = 0;
  double watts = 0;
  std::uint64_t reasons = 0;  ///< These are NVML's clock event reasons.
};

/// Sums over time.
struct Totals {
  double joules = 0, capped_seconds = 0, busy_seconds = 0, work_seconds = 0;

  void add(const Totals& other, double times);
};

double power_limit(const GpuModel& model, const Controls& controls);

/// Returns the highest clock that the lock and the power limit allow, and the power at that clock.
///
/// Power is idle + work x clock x voltage squared. The voltage is flat up to a ridge clock and
/// rises linearly above it, so work costs the fewest joules near the ridge (Schoonhoven et al.,
/// "Going green: optimizing GPUs for energy efficiency through model-steered auto-tuning", 2022).
OperatingPoint operating_point(const GpuModel& model, const Controls& controls, const Load& load);

/// Returns the exact sums between two times, under constant controls.
Totals integrate(const Config& config, unsigned gpu, const Controls& controls, double from,
                 double to);

}  // namespace gwatt::sim
