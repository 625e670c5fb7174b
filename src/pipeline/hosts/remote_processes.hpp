// Learns from a host's `ps` whose the processes are that its nvidia-smi lists.
#pragma once

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// Returns nothing if the GPUs have no process.
std::vector<std::string> ps_command(const std::vector<Gpu>& gpus);

/// Fills in each process's user, age, RAM and command line. Lines of any other form are passed
/// over.
void add_ps_output(std::string_view output, std::vector<Gpu>& gpus);

}  // namespace gwatt::app
