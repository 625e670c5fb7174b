// The files of a history. docs/reference/history.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app {

inline constexpr int history_version = 1;
inline constexpr std::string_view history_version_file = "gwatt-history";

/// A segment takes no more ticks once it has this many seconds, or this much text.
inline constexpr double max_segment_seconds = 600;
inline constexpr std::size_t max_segment_text = std::size_t{16} << 20U;

/// A recording whose times do not go back.
struct Segment {
  double start = 0;  ///< This is the Unix time of its first tick, to the millisecond.
  /// This rises from one segment to the next, by the milliseconds that have passed. So it gives
  /// their order and their ages, whatever the wall clock has done.
  std::uint64_t serial = 0;

  [[nodiscard]] std::string name() const;

  /// Returns nothing for a name that `name` would not give.
  static std::optional<Segment> named(std::string_view name);
};

bool is_directory(const std::string& path);

/// Returns the segments in the order of their dates.
std::vector<Segment> list_segments(const std::string& directory);

/// Drops the segments that only a wrong clock has dated after the one that was written last. They
/// begin after `now`, or within that segment's time.
void drop_segments_after_present(std::vector<Segment>& segments, double now);

/// Returns the text of the version file.
std::string history_version_text();

/// Throws Error if the history has a later version than this gwatt knows.
void check_history_version(const std::string& directory);

struct SegmentText {
  enum class End : std::uint8_t { whole, cut_off, damaged };

  std::string lines;  ///< These are from the frames whose checksums are right.
  End end = End::whole;
};

SegmentText unpack_segment(std::string bytes);

}  // namespace gwatt::app
