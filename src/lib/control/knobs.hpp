// What a lease can hold, and the values that a device allows.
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

/// In the order in which they are set.
enum class Knob : std::uint8_t { power_limit, mem_clock, gpu_clock };

struct KnobInfo {
  Knob knob;
  std::string_view name, title, unit;
};

inline constexpr std::array<KnobInfo, 3> knobs{{
    {Knob::power_limit, "power_limit", "power limit", "W"},
    {Knob::mem_clock, "mem_clock", "memory clock", "MHz"},
    {Knob::gpu_clock, "gpu_clock", "GPU clock", "MHz"},
}};

constexpr const KnobInfo& info_of(Knob knob) { return knobs.at(static_cast<std::size_t>(knob)); }

/// Such as `1410 MHz`.
std::string with_unit(Knob knob, double value);

std::string snap_notice(Knob knob, double wanted, double nearest);

using Values = std::map<Knob, double>;

/// Such as `power_limit=300 gpu_clock=1410`, and back.
std::string values_text(const Values& values);
std::optional<Values> parse_values(std::string_view text);

/// Such as `power limit 300 W, GPU clock 1410 MHz`.
std::string values_in_words(const Values& values);

struct Choices {
  double least = 0;
  double most = 0;
  std::vector<double> steps;  ///< Rising. Empty if any whole number in the range will do.
  /// What a Jetson's power mode allows, or the power limit in force, if that is less than `most`.
  std::optional<double> cap;

  static Choices of_steps(std::vector<double> steps);

  /// Without those above the cap.
  [[nodiscard]] std::vector<double> allowed_steps() const;

  /// The nearest value that is allowed. Throws Error for one out of range, or above the cap.
  [[nodiscard]] double snap(Knob knob, double wanted) const;
};

/// One knob of one device, as its guard sees it.
struct KnobState {
  std::optional<Choices> choices;
  Value actual;
  Failure failure = Failure::usage;  ///< With `problem`, why there are no choices.
  std::string problem;

  /// On one line, and back. The second throws Error.
  [[nodiscard]] std::string text() const;
  static KnobState parse(std::string_view line);
};

}  // namespace gwatt::control
