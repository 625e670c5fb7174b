// What a recording can hold. Every reader keeps to it, so that any log can be converted.
#pragma once

namespace gwatt::app {

/// Past this a number is no reading.
inline constexpr double largest_number = 1e18;

/// In Unix seconds: the end of what a time can be shown as.
inline constexpr double latest_time = 1e11;

}  // namespace gwatt::app
