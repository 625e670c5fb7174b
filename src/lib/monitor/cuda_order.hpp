// The order in which CUDA numbers GPUs, which the indices in CUDA_VISIBLE_DEVICES follow.
#pragma once

#include <string>
#include <vector>

#include "lib/monitor/settings.hpp"

namespace gwatt {

/// Asks CUDA in a helper process, which makes no context. Gives each GPU's PCI address in CUDA's
/// order, as if CUDA_VISIBLE_DEVICES were not set; none if CUDA cannot be asked.
std::vector<std::string> ask_cuda_for_order(const Settings& settings, bool is_simulated);

}  // namespace gwatt
