// What the files that gwatt writes may say of commands.
#pragma once

#include <string>

#include "lib/model/snapshot.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// For a tick from a file, which an earlier release or another tool may have written.
void mask_secrets(Tick& tick);

/// Leaves only its program's name to each process that is not the job's.
void shorten_others_commands(std::vector<Gpu>& gpus, const JobPids& job);

/// The same for a log, which has no job: to each process that is known to be another user's.
void shorten_others_commands(std::vector<Gpu>& gpus, const std::string& own_user);

}  // namespace gwatt::app
