// Seeks by time in a history or a recording.
#pragma once

#include "pipeline/formats/recording/seekable_recording.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

/// Knows when the input of --from begins and ends, and where to start reading for a given time.
/// There is none for an input that has to be read from its start: a pipe, another tool's log, a
/// run's recording, or a file whose times do not all rise. Its functions throw Error.
class TimeIndex {
 public:
  /// This reads the time of each of a recording's lines.
  static std::optional<TimeIndex> of(const SourceOptions& source);

  /// Returns an index that is only good for the last `seconds`, and reads only that part.
  static std::optional<TimeIndex> of_end(const SourceOptions& source, double seconds);

  /// Returns options for reading from a little before `time`.
  [[nodiscard]] SourceOptions from(double time) const;

  double first = 0, last = 0;  ///< These are the Unix times of the first tick and the last.

 private:
  explicit TimeIndex(SourceOptions source) : source_(std::move(source)) {}

  static TimeIndex of_history(const SourceOptions& source);

  SourceOptions source_;
  std::optional<SeekableRecording> recording_;  ///< This is absent if `source_` says it all.
};

/// Returns options for reading only as much as the last snapshot needs.
SourceOptions near_last_tick(const SourceOptions& source);

}  // namespace gwatt::app
