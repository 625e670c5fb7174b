// The GPU settings that a lease can hold, and the values that a device allows for them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/model/error.hpp"
#include "lib/model/value.hpp"

namespace gwatt::control {

/// The settings are applied in this order.
enum class SettingKind : std::uint8_t { power_limit, mem_clock, gpu_clock };

struct SettingInfo {
  SettingKind kind;
  std::string_view name, title, unit;
};

inline constexpr std::array<SettingInfo, 3> setting_table{{
    {SettingKind::power_limit, "power_limit", "power limit", "W"},
    {SettingKind::mem_clock, "mem_clock", "memory clock", "MHz"},
    {SettingKind::gpu_clock, "gpu_clock", "GPU clock", "MHz"},
}};

constexpr const SettingInfo& info_of(SettingKind kind) {
  return setting_table.at(static_cast<std::size_t>(kind));
}

/// Formats a value as in `1410 MHz`.
std::string with_unit(SettingKind kind, double value);

std::string snap_notice(SettingKind kind, double wanted, double nearest);

using SettingValues = std::map<SettingKind, double>;

/// These format and parse text such as `power_limit=300 gpu_clock=1410`.
std::string values_text(const SettingValues& values);
std::optional<SettingValues> parse_values(std::string_view text);

/// Returns a phrase such as `power limit 300 W, GPU clock 1410 MHz`.
std::string describe_values(const SettingValues& values);

/// The values that a device accepts for one setting.
struct AllowedValues {
  double min = 0;
  double max = 0;
  /// The steps are rising. They are empty if any whole number in the range is allowed.
  std::vector<double> steps;
  /// The limit of a Jetson's power mode, or the power limit in force, if that is less than `max`.
  std::optional<double> cap;

  static AllowedValues of_steps(std::vector<double> steps);

  /// Returns the steps that are not above the cap.
  [[nodiscard]] std::vector<double> allowed_steps() const;

  /// Returns the nearest allowed value. Throws Error if `wanted` is out of range or above the cap.
  [[nodiscard]] double snap(SettingKind kind, double wanted) const;
};

/// The current and allowed values of one setting of one device, as its guard reports them.
struct SettingState {
  std::optional<AllowedValues> choices;
  Value actual;
  Failure failure = Failure::usage;  ///< `failure` and `problem` say why `choices` is absent.
  std::string problem;

  /// These convert the state to one line of text and back. `parse` throws Error.
  [[nodiscard]] std::string text() const;
  static SettingState parse(std::string_view line);
};

}  // namespace gwatt::control
