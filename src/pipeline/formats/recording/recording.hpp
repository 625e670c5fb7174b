// The lines of a recording. docs/reference/recordings.md describes them.
#pragma once

#include <set>
#include <string>

#include "pipeline/tick.hpp"

namespace gwatt::app {

inline constexpr int recording_version = 1;

class RecordingLines {
 public:
  /// `interval` is the seconds between ticks, where that is known.
  explicit RecordingLines(Value interval) : interval_(std::move(interval)) {}

  /// One tick's lines: at first the header, then new notices, events, and the snapshot last.
  std::string next(const Tick& tick);

  /// For a file that has been emptied.
  void start_again() {
    has_header_ = false;
    notices_.clear();
  }

 private:
  Value interval_;
  bool has_header_ = false;
  std::set<std::string> notices_;  ///< Those of the tick before.
};

}  // namespace gwatt::app
