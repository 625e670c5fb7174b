// `gwatt stat` and `gwatt record`, which write ticks as they come. Both throw Error.
#pragma once

#include "lib/os/clock.hpp"
#include "pipeline/formats/stat/stat_lines.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct HistoryOptions;

struct StreamPlan {
  os::Duration delay;  ///< This is the time between live ticks. A file's ticks are not delayed.
  /// This limits the number of ticks. Without it, they end only with the file.
  std::optional<std::uint64_t> count;
};

void print_stat_lines(const SourceOptions& source, const StreamPlan& plan, const StatLines& chosen,
                      bool as_csv);

/// The path `-` means standard output.
void write_recording(const SourceOptions& source, const StreamPlan& plan, const std::string& path,
                     bool force);

/// REQUIRES: the source is this machine or a file.
void write_history(const SourceOptions& source, const StreamPlan& plan,
                   const HistoryOptions& options);

}  // namespace gwatt::app
