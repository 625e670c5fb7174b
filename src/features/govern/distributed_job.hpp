// Recognises a job that other governors could act on too. Its ranks wait for one another, so each
// governor would take the others' trials for the effect of its own.
#pragma once

#include "pipeline/progress/servers/server_kinds.hpp"

namespace gwatt::app {

/// Takes one of a job's ranks. Returns a clause that says why the job cannot be governed and names
/// the evidence, or an empty string.
std::string why_rank_is_refused(const VariableReader& variable);

/// Does the same for the process that is to be governed, which may be a launcher or a rank.
std::string why_command_is_refused(const std::vector<std::string>& words,
                                   const VariableReader& variable);

/// Reads the variables with which a process was started.
VariableReader variables_of(unsigned pid);

}  // namespace gwatt::app
