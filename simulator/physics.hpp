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
  double busy = 0;            ///< A kernel runs for this share of the time.
  double step_seconds = 1;    ///< See `Response::seconds`.
};

/// Sums over time.
struct Totals {
  double joules = 0, capped_seconds = 0, busy_seconds = 0, work_seconds = 0;

  void add(const Totals& other, double times);
};

double power_limit(const GpuModel& model, const Controls& controls);

/// Returns the highest clock that the lock and the power limit allow, and the power at that clock.
OperatingPoint operating_point(const Config& config, unsigned gpu, const Controls& controls,
                               const Load& load);

/// Returns the rate of work, as a share of that at the default settings. REQUIRES: `load` is busy.
double speed(const Config& config, unsigned gpu, const Controls& controls, const Load& load);

/// What holds for a GPU throughout a span of time.
struct Conditions {
  Controls controls;
  bool has_real_work = false;
};

/// Returns the exact sums between two times.
Totals integrate(const Config& config, unsigned gpu, const Conditions& conditions, double from,
                 double to);

}  // namespace gwatt::sim
