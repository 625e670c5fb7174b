// `gwatt report` of a recording or a log.
#pragma once

#include "analysis/summary.hpp"
#include "cli/commands.hpp"

namespace gwatt::cli {

/// Of the part of `source.from` that the options choose. Throws Error.
analysis::Summary summarize_file(SourceOptions source, const ReportOptions& options);

}  // namespace gwatt::cli
