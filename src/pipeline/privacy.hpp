// Keeps secrets and other people's command lines out of the files that gwatt writes.
#pragma once

#include <string>

#include "lib/model/snapshot.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Masks the secrets in a file's tick, which an earlier release or another tool may have written.
void mask_secrets(Tick& tick);

/// Removes every command line, for what anybody may read.
void redact_commands(Snapshot& snapshot);

/// Cuts the command of each process outside the job to its program's name.
void shorten_others_commands(std::vector<Gpu>& gpus, const JobPids& job);

/// Does the same in a log, which has no job, to each process that is known to be another user's.
void shorten_others_commands(std::vector<Gpu>& gpus, const std::string& own_user);

}  // namespace gwatt::app
