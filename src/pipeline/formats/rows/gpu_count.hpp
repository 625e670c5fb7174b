// Finds out how many GPUs there are in rows that do not say which GPU they are of.
#pragma once

#include "pipeline/formats/rows/columns.hpp"

namespace gwatt::app::logs {

struct GpuCount {
  enum class Certainty : std::uint8_t {
    sure,
    assumed,   ///< Nothing speaks against one GPU, and nothing rules out several.
    ambiguous  ///< The rows come in groups, which may be of several GPUs or of one.
  };

  std::size_t count = 1;
  Certainty certainty = Certainty::sure;
  /// A row that comes later than this after the one before is the first of a snapshot.
  double max_seconds_within = HUGE_VAL;
};

/// Judges by a log's first rows. One call of nvidia-smi writes a row for each GPU, within
/// milliseconds and in the same order. REQUIRES: there is a row.
GpuCount count_gpus(const RowRange& rows);

/// Returns the rows before the second header or date, if those are a run of several calls that
/// shows its own number of GPUs. Another run may have another number.
std::optional<RowRange> first_run_of(const RowRange& rows);

}  // namespace gwatt::app::logs
