// Says in words, and as commands, what a verdict asks for.
#pragma once

#include <string>

#include "lib/model/snapshot.hpp"

namespace gwatt::health {

/// Returns words such as `needs a reset`, or nothing for the action `none`.
std::string_view need_of(HealthAction action);

/// Returns words such as `GPU 3 needs a reset` or `GPUs 0-2 need a reset`. REQUIRES: the action is
/// not `none`.
std::string need_of(const std::vector<int>& gpus, HealthAction action);

/// Returns a reason's evidence, followed by its age if it has one.
std::string evidence_with_age(const HealthReason& reason);

/// Returns the steps that carry out a GPU's action. Each line is a command, or advice that starts
/// with `#`.
std::string remedy_for(const Gpu& gpu);

/// Takes `sudo` out of commands if the user is logged in as root, where it may not be installed.
std::string for_this_user(std::string commands);

}  // namespace gwatt::health
