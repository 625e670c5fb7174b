#pragma once

#include <vector>

#include "lib/model/snapshot.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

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

}  // namespace gwatt::views
