// The rows of the table that plain `gwatt` prints, some of which the live screen shows too.
#pragma once

#include <vector>
#include "lib/model/snapshot.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// The time, the machine's name and its drivers.
std::vector<Line> title_rows(const Snapshot& snapshot, const Display& display);

/// The versions of the drivers and of CUDA, each with its label.
std::vector<Line> version_items(const Snapshot& snapshot);

/// Load and RAM; on a Jetson also the power mode, rails and temperatures.
std::vector<Line> host_rows(const Host& host, const Display& display);

/// A heading, then a row for each GPU and MIG instance, in the richest layout that fits.
std::vector<Line> gpu_rows(const std::vector<Gpu>& gpus, const Display& display);

/// A heading and a row for each process, its command wrapped; or a line that says there is none.
/// Nothing if no GPU's processes are known.
std::vector<Line> process_rows(const std::vector<Gpu>& gpus, const Display& display);

/// The GPU's index, and after a colon the MIG instance's.
Line place_cell(const Gpu& gpu, const Process& process);

/// Its Slurm job, or else its pod or container; empty if it has none.
Line job_cell(const Process& process, std::size_t width, const Display& display);

/// Drivers keep a little for themselves, which is no news.
bool has_unattributed(const Gpu& gpu);

std::string_view why_no_command(const Value& line);

}  // namespace gwatt::app
