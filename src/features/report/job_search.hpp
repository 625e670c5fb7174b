// Looks for a job in a history, when the user gives no time.
#pragma once

#include "features/report/file_report.hpp"

namespace gwatt::app {

/// Summarises `options.job`. It reads the last day first, and goes further back for as long as the
/// job is absent or began earlier. `options.range` is then the part that was read. Throws Error.
Summary search_history(const SourceOptions& source, FileReportOptions& options);

}  // namespace gwatt::app
