#pragma once

#include "analysis/summary.hpp"
#include "cli/commands.hpp"

namespace gwatt::cli {

/// What `gwatt report --prometheus` is asked for. Throws Error.
analysis::Summary summarize_cluster(const fleet::Server& server, const ReportOptions& options);

}  // namespace gwatt::cli
