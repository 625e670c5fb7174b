// `gwatt pick`: finds free GPUs, and prints them or runs a command on them.
#pragma once

#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct PickPlan {
  std::vector<std::string> command;  ///< Without one, nothing is reserved.
  std::size_t count = 1;
  std::optional<double> free_mib = {};  ///< With it, a GPU that others use will do.
  std::optional<double> seconds_to_wait = {};
};

/// Returns the exit status. Throws Error.
int pick_gpus(const SourceOptions& source, const PickPlan& plan);

}  // namespace gwatt::app
