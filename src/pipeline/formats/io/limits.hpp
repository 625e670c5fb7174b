// The limits that the readers of all formats keep to.
#pragma once

#include <cstddef>

namespace gwatt::app {

/// The documented limits on the GPUs in one log, and on a snapshot's processes, MIG instances and
/// sensors.
inline constexpr std::size_t max_gpus_in_log = 1024, max_listed_in_snapshot = 50'000;

/// A larger number is not a reading. Every reader keeps to this limit and the next, so that any log
/// can be converted to a recording.
inline constexpr double max_reading = 1e18;

/// The last time that can be shown, in Unix seconds.
inline constexpr double max_unix_time = 1e11;

}  // namespace gwatt::app
