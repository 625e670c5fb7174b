// Renders a snapshot as the table that plain `gwatt` prints.
#pragma once

#include <string>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Returns the query for what the table shows. It has no slow field.
Query table_query();

/// No line is wider than the display. The notes go below the GPUs' rows.
std::string render_table(const Snapshot& snapshot, const Display& display,
                         const std::vector<std::string>& notes = {});

}  // namespace gwatt::app
