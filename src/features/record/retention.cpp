#include "features/record/retention.hpp"

namespace gwatt::app {

std::vector<std::uint64_t> expired_segments(std::span<const StoredSegment> segments,
                                            const Retention& keep) {
  std::vector<std::uint64_t> expired;
  if (segments.empty()) return expired;
  const StoredSegment& newest = segments.back();
  // The newest segment will grow.
  double bytes =
      std::max(static_cast<double>(newest.bytes), std::min(2 * keep.segment_bytes(), 4e6));
  for (std::size_t i = segments.size() - 1; i-- > 0;) {
    const StoredSegment& segment = segments[i];
    const double age_of_end = static_cast<double>(newest.serial - segments[i + 1].serial) / 1000;
    // A clock that is wrong after each boot adds to the serials each time, so the dates must agree.
    const bool is_old = age_of_end >= keep.seconds && newest.start - segment.start >= keep.seconds;
    if (!is_old) bytes += static_cast<double>(segment.bytes);
    if (is_old || bytes > keep.bytes) expired.push_back(segment.serial);
  }
  return expired;
}

}  // namespace gwatt::app
