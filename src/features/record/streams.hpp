// `gwatt stat` and `gwatt record`, which write ticks as they come. Both throw Error.
#pragma once

#include "lib/os/clock.hpp"
#include "pipeline/formats/stat/stat_lines.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct StreamPlan {
  os::Duration delay;  ///< Between live ticks. A file's come as fast as it gives them.
  std::optional<std::uint64_t> count;  ///< Of ticks. Without it, only the end of a file ends them.
};

void print_stat_lines(const SourceOptions& source, const StreamPlan& plan, const StatLines& lines,
                      bool as_csv);

/// `path` may be `-`.
void write_recording(const SourceOptions& source, const StreamPlan& plan, const std::string& path,
                     bool force);

}  // namespace gwatt::app
