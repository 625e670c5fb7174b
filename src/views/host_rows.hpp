#pragma once

#include <vector>

#include "lib/model/snapshot.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

/// The time, the machine's name and its drivers.
std::vector<Line> title_rows(const Snapshot& snapshot, const Display& display);

/// The versions of the drivers and of CUDA, each with its label.
std::vector<Line> version_items(const Snapshot& snapshot);

/// Load and RAM; on a Jetson also the power mode, rails and temperatures.
std::vector<Line> host_rows(const Host& host, const Display& display);

}  // namespace gwatt::views
