#pragma once

#include <vector>

#include "lib/metrics/seat_writer.hpp"
#include "lib/metrics/table.hpp"

namespace gwatt::metrics {

/// Writes a dead worker's counters and samplers into its successor's file. Workers with labels of
/// their own, such as a PID, would make that grow without end. So past a limit, series are added to
/// their metric's overflow series, the oldest last.
void carry_totals(const std::vector<Table>& tables, SeatWriter& writer);

}  // namespace gwatt::metrics
