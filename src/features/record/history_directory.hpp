// Creates, appends to and deletes the files of a history.
#pragma once

#include <sys/types.h>

#include "features/record/retention.hpp"
#include "lib/os/file.hpp"

namespace gwatt::app {

/// Holds the history's lock for as long as it lives. Its functions throw Error.
class HistoryDirectory {
 public:
  /// Creates the directory, for its owner alone, if it does not exist.
  HistoryDirectory(std::string path, Retention keep);

  /// Returns whether others may read the directory, and so the segments that begin from now on.
  [[nodiscard]] bool is_shared() const;

  /// Returns whether somebody has deleted the lock's file or the open segment, or cut the segment.
  [[nodiscard]] bool was_disturbed() const;

  /// Begins a segment with these bytes, and deletes the segments that have expired.
  /// `steady_time` is a live tick's own time.
  void begin_segment(double start, std::optional<double> steady_time, bool is_shared,
                     std::string_view bytes);

  /// Appends all of the bytes or none. REQUIRES, for these three: a segment has begun.
  void append(std::string_view bytes);
  [[nodiscard]] const StoredSegment& segment() const { return segments_.back(); }

  /// Replaces the segment with the same lines in fewer bytes. If that fails, it stays as it is.
  void end_segment(std::string_view compact);

 private:
  void lock();
  void delete_expired();
  [[nodiscard]] mode_t shared_mode() const;
  [[noreturn]] void throw_error(int cause) const;

  std::string path_;
  Retention keep_;
  os::Descriptor directory_, lock_, file_;
  os::NewFile segment_file_;
  std::vector<StoredSegment> segments_;  ///< These are in the order of their serials.
  std::optional<double> steady_time_;    ///< The last segment began then, if this object began it.
};

}  // namespace gwatt::app
