// The causes for which a GPU lowers its clocks, with their bits, names and descriptions.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt {

struct ThrottleCause {
  std::uint64_t bit;  ///< The bits are those of NVML's clock event reasons.
  std::string_view name;
  std::string_view label;  ///< The label fits a narrow column.
  std::string_view help;
  /// True if the cause is a sign of trouble, rather than normal for a busy GPU.
  bool alarming = false;
};

/// NVML counts idleness among its reasons. gwatt does not, since idleness slows no work down.
inline constexpr std::uint64_t idle_bit = 0x1;

inline constexpr std::uint64_t power_cap_bit = 0x4, hw_slowdown_bit = 0x8, sw_thermal_bit = 0x20;
inline constexpr std::uint64_t hw_thermal_bit = 0x40, reliability_bit = 0x400;
/// These two bits are gwatt's own, and not NVML's.
inline constexpr std::uint64_t current_limit_bit = 1ULL << 51U, unknown_cause_bit = 1ULL << 52U;

inline constexpr std::uint64_t power_brake_bit = 0x80, clock_setting_bit = 0x2;

/// These masks group the causes that slow work down.
inline constexpr std::uint64_t thermal_bits = hw_thermal_bit | sw_thermal_bit;
inline constexpr std::uint64_t power_bits = power_cap_bit | current_limit_bit;
inline constexpr std::uint64_t hardware_bits = power_brake_bit | hw_slowdown_bit;

/// The causes are in order of falling severity.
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

/// Returns the value of the `throttle` field for a mask of NVML's reasons.
Value throttle_value(std::uint64_t nvml_reasons);

inline std::uint64_t throttle_mask(const Value& throttle) {
  return static_cast<std::uint64_t>(throttle.number_or(0));
}

/// Returns the names of the causes, the most severe first. An unknown bit gets a name such as
/// `unknown_0x800`.
std::vector<std::string> throttle_names(const Value& throttle);

/// Returns the bit for a name from `throttle_names`, or `unknown_cause_bit` for any other name.
std::uint64_t throttle_bit(std::string_view name);

}  // namespace gwatt
