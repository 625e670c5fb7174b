// Lets a report pass over what comes before its range.
#pragma once

#include "features/report/file_report.hpp"

namespace gwatt::app {

/// Makes `source` start a little before the options' range, and returns the times of the whole
/// input's first and last ticks. Returns nothing, and leaves `source` as it is, for an input that
/// has to be read from its start. Throws Error.
std::optional<Period> seek_to_range(SourceOptions& source, const FileReportOptions& options);

}  // namespace gwatt::app
