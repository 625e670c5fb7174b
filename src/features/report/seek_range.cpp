#include "features/report/seek_range.hpp"

#include "pipeline/origins/time_index.hpp"

namespace gwatt::app {

std::optional<Period> seek_to_range(SourceOptions& source, const FileReportOptions& options) {
  const FileRange& range = options.range;
  const bool skips_start = range.last || range.since || options.within.begin > -HUGE_VAL;
  // One host's part of a file has its own start and end.
  if ((!skips_start && !range.needs_end()) || source.host) return std::nullopt;
  const std::optional<TimeIndex> index =
      range.last ? TimeIndex::of_end(source, *range.last) : TimeIndex::of(source);
  if (!index) return std::nullopt;
  const Period whole{index->first, index->last};
  const double begin =
      std::max(range.within(whole, /*has_dates=*/true).begin, options.within.begin);
  source = index->from(begin);
  // A date that the user gives may be one that a wrong clock has written.
  if (begin > whole.end) source.log.start.ends_at_present = false;
  return whole;
}

}  // namespace gwatt::app
