#pragma once

#include <span>

#include "analysis/summary.hpp"
#include "fleet/cluster/used_gpus.hpp"

namespace gwatt::fleet {

/// The charts, findings and gauges of these GPUs while the subject had them, over that period. The
/// GPUs are numbered by position. Its energy is not the subject's.
analysis::Summary summarize_course(Prometheus& server, const Subject& subject,
                                   std::span<const UsedGpu> gpus, const analysis::Period& extent);

}  // namespace gwatt::fleet
