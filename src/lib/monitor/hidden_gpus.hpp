// Warns a user who names a GPU by CUDA's number for it, which may differ from gwatt's.
#pragma once

#include <string>
#include <vector>

#include "lib/monitor/monitor.hpp"

namespace gwatt {

/// Returns a sentence for each of `gpus` that CUDA_VISIBLE_DEVICES hides, naming the GPU that was
/// probably meant.
std::vector<std::string> notes_on_hidden_gpus(Monitor& monitor, const std::vector<int>& gpus);

}  // namespace gwatt
