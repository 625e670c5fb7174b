// What the user can say about a log that does not say it itself, and what gwatt says of a log.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gwatt::app {

/// After a seek, this many ticks before the wanted time tell the usual pace, and so what is a gap.
inline constexpr std::size_t ticks_of_context = 32;

/// Where reading begins. TimeIndex sets this.
struct ReadingStart {
  std::uint64_t offset = 0;      ///< In a file, this many bytes are passed over.
  double time = -HUGE_VAL;       ///< A history is read from a few ticks before this Unix time.
  bool ends_at_present = false;  ///< See `drop_segments_after_present`.
};

struct LogOptions {
  std::optional<std::string> columns = {};    ///< Names a CSV's columns, with commas between them.
  std::optional<std::size_t> gpu_count = {};  ///< Counts the GPUs in a CSV that does not name them.
  ReadingStart start = {};
};

/// What a summary should say of the input that it was made from.
struct InputRemarks {
  std::vector<std::string> notes;  ///< These are sentences without their full stops.
  bool lacks_power_column = false;
  bool tells_of_impossible_power = false;
  bool tells_of_lost_gpu = false;  ///< The snapshots do not show which GPU that was.
};

}  // namespace gwatt::app
