#pragma once

#include <vector>

#include "lib/model/snapshot.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

/// A heading, then a row for each GPU and MIG instance, in the richest layout that fits.
std::vector<Line> gpu_rows(const std::vector<Gpu>& gpus, const Display& display);

}  // namespace gwatt::views
