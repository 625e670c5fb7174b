// `gwatt report --trace`: a file's readings and sections as Chrome's trace events, which Perfetto
// opens.
#pragma once

#include "features/report/file_report.hpp"

namespace gwatt::app {

struct TraceOptions {
  std::string path;
  std::optional<std::string> into;  ///< The events are added to a copy of this trace.
  bool force = false;
};

/// Throws Error.
void write_trace(const RereadableFile& file, FileReportOptions options, const TraceOptions& trace);

}  // namespace gwatt::app
