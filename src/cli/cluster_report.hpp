#pragma once

#include "analysis/bill.hpp"
#include "cli/commands.hpp"

namespace gwatt::cli {

/// Whether `gwatt report --prometheus` is asked for a table alone. Throws Error if the options
/// ask for both that and a summary.
bool asks_for_bill(const ReportOptions& options);

/// That table, or else the summary of a job, pod or user. Both throw Error.
analysis::Bill bill_cluster(const fleet::Server& server, const ReportOptions& options);
analysis::Summary summarize_cluster(const fleet::Server& server, const ReportOptions& options);

}  // namespace gwatt::cli
