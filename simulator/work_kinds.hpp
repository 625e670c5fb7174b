// The kinds of work that the option `work` names, and how each one's time and power follow the
// clock.
#pragma once

#include <array>
#include <string_view>

#include "machines.hpp"

namespace gwatt::sim {

/// What a GPU that always has work to do does at one setting.
struct Response {
  double seconds =
      1;             ///< This is a step's time. Only its ratio to another setting's has a meaning.
  double busy = 1;   ///< A kernel runs for this share of the time.
  double watts = 0;  ///< The work draws this much on top of idle.
};

struct WorkKind {
  std::string_view name;
  /// This share of a kernel's time is inversely proportional to the clock, at any clock.
  double clock_share = 0;
  /// Below `knee`, a share of the highest clock, `knee_share` of the time is so too.
  double knee = 0, knee_share = 0;
  /// This share of the power is the memory's. It follows the rate of work, and not the voltage.
  double memory_share = 0;
  double power = 1;  ///< This multiplies the power of the load.
  /// At the highest clock kernels fill this share of a step. For the rest the GPU waits for input.
  double duty = 1;

  /// The cores' power is clock x voltage squared. The voltage is flat up to a ridge clock and rises
  /// linearly above it, so work costs the fewest joules near the ridge (Schoonhoven et al., "Going
  /// green: optimizing GPUs for energy efficiency through model-steered auto-tuning", 2022).
  [[nodiscard]] Response at(const GpuModel& model, unsigned clock, double intensity) const;
};

/// The first is the default. docs/reference/simulator.md compares them with measurements.
inline constexpr auto work_kinds = std::to_array<WorkKind>({
    {.name = "training", .knee = 0.96, .knee_share = 0.5, .memory_share = 0.45},
    {.name = "capped", .knee = 0.96, .knee_share = 0.5, .memory_share = 0.45, .power = 1.75},
    {.name = "compute", .clock_share = 1, .memory_share = 0.1},
    {.name = "decode",
     .clock_share = 0.02,
     .knee = 0.6,
     .knee_share = 0.8,
     .memory_share = 0.35,
     .power = 0.45},
    {.name = "input", .knee = 0.96, .knee_share = 0.5, .memory_share = 0.45, .duty = 0.7},
});

}  // namespace gwatt::sim
