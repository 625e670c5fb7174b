#include "cli/numbers.hpp"

#include <algorithm>
#include <array>

#include <array>
#include "lib/text/strings.hpp"

namespace gwatt::cli {

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t least,
                        std::size_t most) {
  const auto count = text::parse_integer<std::size_t>(typed);
  if (count && *count >= least && *count <= most) return *count;
  throw Error(Failure::usage, option + " '" + typed + "' is no whole number from " +
                                  std::to_string(least) + " to " + std::to_string(most));
}

std::optional<double> parse_offset(std::string_view typed) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>(
      {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", day}, {"w", 7 * day}});
  if (typed.starts_with('+')) typed.remove_prefix(1);
  std::optional<double> seconds;
  while (!typed.empty()) {
    const std::size_t digits = std::min(typed.find_first_not_of("0123456789."), typed.size());
    const std::size_t end = std::min(typed.find_first_of("0123456789.", digits), typed.size());
    const auto number = text::parse_number(typed.substr(0, digits));
    const std::string_view name = text::trim(typed.substr(digits, end - digits));
    const auto* const unit = std::ranges::find(units, name.empty() && !seconds ? "s" : name,
                                               [](const auto& entry) { return entry.first; });
    if (!number || unit == units.end()) return std::nullopt;
    seconds = seconds.value_or(0) + *number * unit->second;
    typed.remove_prefix(end);
  }
  return seconds;
}

double parse_seconds(const std::string& option, const std::string& typed, double least,
                     double most) {
  std::optional<double> seconds = text::parse_number(typed);
  if (!seconds) seconds = parse_offset(text::trim(typed));
  if (seconds && *seconds >= least && *seconds <= most) return *seconds;
  throw Error(Failure::usage,
              option + " '" + typed + "' is no time from " + text::format_number(least) + " to " +
                  text::format_fixed(most, 0) + " s. Give one such as 0.5, 90s or 5m");
}

double parse_size(const std::string& option, const std::string& typed) {
  const std::string size = text::lower(text::trim(typed));
  const std::size_t digits = std::min(size.find_first_not_of("0123456789."), size.size());
  const auto number = text::parse_number(size.substr(0, digits));
  const std::string unit(digits == size.size() ? "m" : text::trim(size.substr(digits)));
  double mib_a_unit = 1.0 / 1024;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    for (const char* const ending : {"", "b", "i", "ib"}) {
      if (number && unit == prefix + ending) return *number * mib_a_unit;
    }
    mib_a_unit *= 1024;
  }
  throw Error(Failure::usage, option + " '" + typed + "' is no size. Give one such as 20G or 512M");
}

double parse_setting(control::SettingKind knob, std::string_view typed) {
  const control::SettingInfo& info = control::info_of(knob);
  std::string digits = text::lower(text::trim(typed));
  if (digits.ends_with(text::lower(info.unit))) digits.resize(digits.size() - info.unit.size());
  const auto number = text::parse_number(text::trim(digits));
  if (number && *number > 0) return *number;
  throw Error(Failure::usage, "'" + std::string(typed) + "' is no " + std::string(info.title) +
                                  ". Give a number of " + std::string(info.unit) +
                                  " that `gwatt clocks` lists");
}

}  // namespace gwatt::cli
