#pragma once

#include <vector>

#include "model/snapshot.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

/// A heading and a row for each process, its command wrapped; or a line that says there is none.
/// Nothing if no GPU's processes are known.
std::vector<Line> process_rows(const std::vector<Gpu>& gpus, const Display& display);

}  // namespace gwatt::views
