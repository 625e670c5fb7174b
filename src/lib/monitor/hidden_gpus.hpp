// For a user who names a GPU by CUDA's number for it, which is not gwatt's.
#pragma once

#include <string>
#include <vector>

#include "lib/monitor/monitor.hpp"

namespace gwatt {

/// A sentence for each of these GPUs that CUDA_VISIBLE_DEVICES hides, with the one probably meant.
std::vector<std::string> notes_on_hidden_gpus(Monitor& monitor, const std::vector<int>& gpus);

}  // namespace gwatt
