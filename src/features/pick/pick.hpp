// `gwatt pick`: finds free GPUs, and prints them or runs a command on them.
#pragma once

#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

/// `pick --hosts` looks for these words in the messages of the hosts' gwatt, of whatever version.
inline constexpr const char* simulated_words = "these GPUs are simulated";
inline constexpr const char* too_small_words = "could ever do";

struct PickPlan {
  std::vector<std::string> command;  ///< Without a command, nothing is reserved.
  std::size_t count = 1;
  std::optional<double> free_mib = {};  ///< If this is set, a GPU that others use may be shared.
  std::optional<double> seconds_to_wait = {};
};

/// Returns the exit status. Throws Error.
int pick_gpus(const SourceOptions& source, const PickPlan& plan);

}  // namespace gwatt::app
