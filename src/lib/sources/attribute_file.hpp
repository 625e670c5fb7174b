// Reads sysfs attributes, here or for another process.
#pragma once

#include <string>

#include "lib/model/value.hpp"

namespace gwatt {

inline constexpr std::size_t attribute_size = 4096;
inline constexpr std::size_t max_attributes_a_request = 32;

/// In one read, which is how sysfs gives a consistent value.
Value read_attribute(const std::string& path);

/// The answer to a request of gwatt's SensorFiles: a Value for each of its paths.
std::string read_attributes(std::string_view request);

}  // namespace gwatt
