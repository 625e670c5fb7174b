// Reads sysfs attributes, either directly or on behalf of another process.
#pragma once

#include <string>

#include "lib/model/value.hpp"

namespace gwatt {

inline constexpr std::size_t attribute_size = 4096;
inline constexpr std::size_t max_attributes_per_request = 32;

/// Reads an attribute with a single read(), which is how sysfs gives a consistent value.
Value read_attribute(const std::string& path);

/// Answers a request from SensorFiles with one packed Value for each of its paths.
std::string read_attributes(std::string_view request);

}  // namespace gwatt
