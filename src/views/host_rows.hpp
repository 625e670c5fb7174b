#pragma once

#include <vector>

#include "model/snapshot.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

/// The title, the host's load, RAM and power, and a Jetson's board, rails and temperatures.
std::vector<Line> host_rows(const Snapshot& snapshot, const Display& display);

}  // namespace gwatt::views
