#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt {

struct ThrottleCause {
  std::uint64_t bit;  ///< As in NVML's clock event reasons.
  std::string_view name;
  std::string_view label;  ///< For a narrow column.
  std::string_view help;
  bool alarming = false;  ///< A sign of trouble, rather than of a GPU at work.
};

/// NVML counts idleness among its reasons. It holds no work back, so gwatt does not.
inline constexpr std::uint64_t idle_bit = 0x1;

inline constexpr std::uint64_t power_cap_bit = 0x4, hw_slowdown_bit = 0x8, sw_thermal_bit = 0x20;
inline constexpr std::uint64_t hw_thermal_bit = 0x40, reliability_bit = 0x400;
/// These two are gwatt's own.
inline constexpr std::uint64_t current_limit_bit = 1ULL << 51U, unknown_cause_bit = 1ULL << 52U;

inline constexpr std::uint64_t power_brake_bit = 0x80, clock_setting_bit = 0x2;

/// The causes that hold work back, by what is behind them.
inline constexpr std::uint64_t thermal_bits = hw_thermal_bit | sw_thermal_bit;
inline constexpr std::uint64_t power_bits = power_cap_bit | current_limit_bit;
inline constexpr std::uint64_t hardware_bits = power_brake_bit | hw_slowdown_bit;

/// The gravest first.
inline constexpr auto throttle_causes = std::to_array<ThrottleCause>({
    {hw_thermal_bit, "hw_thermal", "hw heat", "The hardware cut the clocks because it is too hot",
     true},
    {power_brake_bit, "power_brake", "brake", "The power supply pulled the emergency brake", true},
    {hw_slowdown_bit, "hw_slowdown", "hw slow",
     "The hardware cut the clocks, for heat, power or a clock change", true},
    {sw_thermal_bit, "sw_thermal", "thermal", "The clocks are lowered to keep the temperature down",
     true},
    {power_cap_bit, "power_cap", "power", "The clocks are lowered to stay under the power limit"},
    {current_limit_bit, "current_limit", "current",
     "The clocks are lowered to stay under a limit on current"},
    {0x200, "board_limit", "board", "A limit of the board holds the clocks down"},
    {reliability_bit, "reliability", "voltage",
     "The reliability voltage limit holds the clocks down"},
    {0x10, "sync_boost", "sync", "The clocks follow a slower GPU of the same group"},
    {clock_setting_bit, "clock_setting", "setting", "Someone set or locked the clocks"},
    {0x100, "display_clock", "display", "The display's clock setting holds the clocks down"},
});

/// The value of the `throttle` field for a mask of NVML's reasons.
Value throttle_value(std::uint64_t nvml_reasons);

inline std::uint64_t throttle_mask(const Value& throttle) {
  return static_cast<std::uint64_t>(throttle.number().value_or(0));
}

/// The gravest first. A bit that gwatt does not know is named like `unknown_0x800`.
std::vector<std::string> throttle_names(const Value& throttle);

/// The way back from one of those names. Any other is `unknown_cause_bit`.
std::uint64_t throttle_bit(std::string_view name);

}  // namespace gwatt
