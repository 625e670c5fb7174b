// `gwatt govern`: `gwatt run`, with the job's GPUs at the cheapest setting within a bound.
#pragma once

#include "features/govern/governor.hpp"
#include "features/run/run.hpp"

namespace gwatt::app {

/// Returns the exit status. Throws Error, but only before the job starts.
int govern(const SourceOptions& source, const RunPlan& plan, const GovernorOptions& options);

}  // namespace gwatt::app
