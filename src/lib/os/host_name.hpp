// Reads this machine's name.
#pragma once

#include <unistd.h>

#include <array>
#include <string>

namespace gwatt::os {

inline std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Returns the name without its domain.
inline std::string short_host_name() {
  const std::string whole = host_name();
  return whole.substr(0, whole.find('.'));
}

}  // namespace gwatt::os
