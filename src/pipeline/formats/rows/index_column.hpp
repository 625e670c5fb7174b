// Checks that a column with a name such as `index`, `id` or `gpu` really numbers GPUs.
#pragma once

#include "pipeline/formats/rows/columns.hpp"

namespace gwatt::app::logs {

enum class IndexColumn : std::uint8_t {
  first,
  second,  ///< This is Row::other_index.
  none     ///< The column numbers the rows, or has a reading such as the utilisation.
};

/// Judges by a log's first rows. REQUIRES: there is a row.
IndexColumn find_index_column(const RowRange& rows);

}  // namespace gwatt::app::logs
