#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "lib/text/strings.hpp"

namespace gwatt::os {

inline std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

/// Whether a switch such as GWATT_DEMO is on; absent if it is unset or empty.
inline std::optional<bool> switch_variable(const char* name) {
  const std::string value = text::lower(variable(name).value_or(""));
  if (value.empty()) return std::nullopt;
  return value != "0" && value != "false" && value != "no" && value != "off";
}

}  // namespace gwatt::os
