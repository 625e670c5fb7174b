// Which launch a process belongs to, judged by its ancestry.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/metrics/format.hpp"

namespace gwatt::metrics {

ProcessId own_process_id();

enum class Life : std::uint8_t { running, ended, unknown };

/// Unknown for a process of another PID namespace.
Life life_of(const ProcessId& process);

/// This process and its ancestors, the nearest first, without those that are workers of another:
/// forks, children of Python's multiprocessing, and ranks of a launcher such as torchrun.
/// So the first is the process that began this launch.
std::vector<ProcessId> launchers();

/// Such as `train.py`: the script or module for Python, else the program.
std::string program_name(const ProcessId& process);

}  // namespace gwatt::metrics
