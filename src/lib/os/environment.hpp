// Reads environment variables.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <string>

#include "lib/text/strings.hpp"

namespace gwatt::os {

inline std::optional<std::string> get_env(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

/// Returns whether a flag such as GWATT_DEMO is on, or nothing if it is unset or empty.
inline std::optional<bool> get_env_flag(const char* name) {
  const std::string value = text::lower(get_env(name).value_or(""));
  if (value.empty()) return std::nullopt;
  return value != "0" && value != "false" && value != "no" && value != "off";
}

/// Returns the user who ran sudo, if this process is root's by way of it.
inline std::optional<unsigned> uid_of_sudo_caller() {
  if (geteuid() != 0) return std::nullopt;
  return text::parse_integer<unsigned>(get_env("SUDO_UID").value_or(""));
}

}  // namespace gwatt::os
