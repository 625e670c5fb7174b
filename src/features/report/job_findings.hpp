// The findings that concern a whole job rather than one GPU: a hang, and a long start-up.
#pragma once

#include "features/report/summary.hpp"
#include "pipeline/progress/hang_watch.hpp"

namespace gwatt::app {

/// Adds them to the GPUs' findings, in the order of seriousness. `origin` is the summary's start.
void add_job_findings(const std::optional<Hang>& hang, double origin, Summary& summary);

}  // namespace gwatt::app
