// Finds the launch that a process belongs to from its ancestors in /proc. A launch is a program
// together with the workers that it starts.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/metrics/format.hpp"

namespace gwatt::metrics {

ProcessId own_process_id();

enum class Liveness : std::uint8_t { running, ended, unknown };

/// Returns `unknown` for a process in another PID namespace.
Liveness liveness_of(const ProcessId& process);

/// Returns this process and its ancestors, the nearest first, leaving out workers: forks, children
/// of Python's multiprocessing, and ranks of a launcher such as torchrun. The first is therefore
/// the process that began this launch.
std::vector<ProcessId> launchers();

/// Returns a name such as `train.py`: the script or module for Python, and otherwise the program.
std::string program_name(const ProcessId& process);

}  // namespace gwatt::metrics
