// Numbers as they are typed in options. A wrong one throws Error, saying what is taken.
#pragma once

#include <optional>
#include <string>

#include "lib/control/setting_values.hpp"

namespace gwatt::cli {

constexpr double day = 86400;  ///< Seconds.

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t least,
                        std::size_t most);

/// The seconds in a text such as `90`, `90s` or `1h30m`; absent for any other.
std::optional<double> parse_offset(std::string_view typed);

double parse_seconds(const std::string& option, const std::string& typed, double least,
                     double most);

/// MiB, from a text such as `20G` or `512MiB`. Every unit is binary, and a bare number is MiB.
double parse_size(const std::string& option, const std::string& typed);

/// Perhaps with its unit.
double parse_setting(control::SettingKind knob, std::string_view typed);

}  // namespace gwatt::cli
