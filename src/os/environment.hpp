#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace gwatt::os {

inline std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace gwatt::os
