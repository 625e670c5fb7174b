// Finds the order in which CUDA numbers GPUs, which the indices in CUDA_VISIBLE_DEVICES follow.
#pragma once

#include <string>
#include <vector>

#include "lib/monitor/settings.hpp"

namespace gwatt {

/// Returns each GPU's PCI address in CUDA's order, as if CUDA_VISIBLE_DEVICES were not set, or none
/// if CUDA cannot be asked. CUDA runs in a helper process, and creates no context.
std::vector<std::string> ask_cuda_for_order(const MonitorSettings& settings, bool is_simulated);

}  // namespace gwatt
