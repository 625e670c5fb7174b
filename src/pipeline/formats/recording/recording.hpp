// Writes the lines of a recording, and reads those that `gwatt run` adds.
// docs/reference/recordings.md describes the format.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "pipeline/formats/io/json_line.hpp"
#include "pipeline/run_events.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

inline constexpr int recording_version = 1;

class RecordingEncoder {
 public:
  enum class Snapshots : std::uint8_t { full, slim };  ///< See `slim_snapshot_line`.

  /// `interval` is the seconds between ticks, where that is known.
  explicit RecordingEncoder(Value interval, Snapshots style = Snapshots::full)
      : interval_(std::move(interval)), style_(style) {}

  /// Returns one tick's lines: the header the first time, then new notices, events, and the
  /// snapshot.
  std::string next(const Tick& tick);

  /// Makes the next tick begin with a header again, for a file that has been emptied.
  void restart() {
    has_header_ = false;
    notices_.clear();
  }

 private:
  Value interval_;
  Snapshots style_;
  bool has_header_ = false;
  std::set<std::string> notices_;  ///< These are the previous tick's notices.
};

/// Returns nothing for a type of line that is not a run event. Throws BadLine.
std::optional<RunEvent> read_run_event(std::string_view type, const JsonNode& object);

}  // namespace gwatt::app
