// Guesses from its readings whether an NVIDIA GPU's clock is locked, since NVML has no call for
// that. docs/reference/leases.md says which locks it misses.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/model/throttle.hpp"

namespace gwatt::control {

struct ClockReading {
  std::uint64_t reasons = 0;  ///< These are NVML's clock event reasons, including the idle bit.
  std::optional<unsigned> util;
  bool has_processes = true;
  unsigned clock = 0, highest_clock = 0;
};

/// Returns a phrase that describes the evidence, or an empty string if there is none.
inline std::string_view clock_lock_evidence(const ClockReading& gpu) {
  // An unlocked card under load runs at three quarters of its highest clock or more, or reports a
  // reason.
  constexpr double lowest_free_share = 0.7;
  if ((gpu.reasons & clock_setting_bit) != 0) return "its driver says that the clocks are set";
  if (gpu.reasons != 0) return "";
  if (gpu.util == 0U && !gpu.has_processes) return "it has no process, and does not go idle";
  const bool is_slow = gpu.util >= 80U && gpu.clock < lowest_free_share * gpu.highest_clock;
  return is_slow ? "it works far below its highest clock, for no other reason" : "";
}

}  // namespace gwatt::control
