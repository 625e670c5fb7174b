// The rows of the table that plain `gwatt` prints, some of which the live screen shows too.
#pragma once

#include <vector>

#include "lib/model/snapshot.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Shows the time, the machine's name and its drivers.
std::vector<Line> title_rows(const Snapshot& snapshot, const Display& display);

/// Returns the versions of the drivers and of CUDA, each with its label.
std::vector<Line> version_items(const Snapshot& snapshot);

/// Shows load and RAM, and on a Jetson also the power mode, rails and temperatures.
std::vector<Line> host_rows(const Host& host, const Display& display);

/// Returns a heading and a row for each GPU and MIG instance, in the richest layout that fits.
std::vector<Line> gpu_rows(const std::vector<Gpu>& gpus, const Display& display);

/// Returns a heading and a row for each process, with its command wrapped, or a line that says that
/// there is none. Returns nothing if no GPU's processes are known.
std::vector<Line> process_rows(const std::vector<Gpu>& gpus, const Display& display);

/// Shows the GPU's index, and after a colon that of the process's MIG instance.
Line gpu_index_cell(const Gpu& gpu, const Process& process);

/// Shows the process's Slurm job, or else its pod or container. It is empty if there is none.
Line job_cell(const Process& process, std::size_t width, const Display& display);

/// Returns whether more memory is unattributed than a driver usually keeps for itself.
bool has_unattributed(const Gpu& gpu);

std::string_view why_no_command(const Value& line);

/// Returns a line for each job or pod that GPUs are allocated to.
std::vector<Line> allocation_rows(const std::vector<Gpu>& gpus, const Display& display);

}  // namespace gwatt::app
