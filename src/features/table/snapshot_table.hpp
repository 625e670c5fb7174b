#pragma once

#include <string>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// What the table shows. It has no slow field.
Query table_query();

/// The table that plain `gwatt` prints. No line is wider than the display. The notes go below
/// the GPUs' rows.
std::string render_table(const Snapshot& snapshot, const Display& display,
                         const std::vector<std::string>& notes = {});

}  // namespace gwatt::app
