#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/value.hpp"

namespace gwatt {

struct ThrottleCause {
  std::uint64_t bit;  ///< The same as NVML's clock event reason.
  std::string_view name;
  std::string_view label;  ///< For a narrow column.
  std::string_view help;
  bool alarming = false;  ///< A sign of trouble, rather than of a GPU at work.
};

/// NVML counts idleness among its reasons. It holds no work back, so gwatt does not.
inline constexpr std::uint64_t idle_bit = 0x1;

/// The gravest first.
inline constexpr std::array<ThrottleCause, 10> throttle_causes{{
    {0x40, "hw_thermal", "hw heat", "The hardware cut the clocks because it is too hot", true},
    {0x80, "power_brake", "brake", "The power supply pulled the emergency brake", true},
    {0x8, "hw_slowdown", "hw slow",
     "The hardware cut the clocks, for heat, power or a clock change", true},
    {0x20, "sw_thermal", "thermal", "The driver lowered the clocks to keep the temperature down",
     true},
    {0x4, "power_cap", "power", "The driver lowered the clocks to stay under the power limit"},
    {0x200, "board_limit", "board", "A limit of the board holds the clocks down"},
    {0x400, "reliability", "voltage", "The reliability voltage limit holds the clocks down"},
    {0x10, "sync_boost", "sync", "The clocks follow a slower GPU of the same group"},
    {0x2, "clock_setting", "setting", "Someone set or locked the clocks"},
    {0x100, "display_clock", "display", "The display's clock setting holds the clocks down"},
}};

/// The value of the `throttle` field for a mask of NVML's reasons.
Value throttle_value(std::uint64_t nvml_reasons);

/// The gravest first. A bit that gwatt does not know is named like `unknown_0x800`.
std::vector<std::string> throttle_names(const Value& throttle);

}  // namespace gwatt
