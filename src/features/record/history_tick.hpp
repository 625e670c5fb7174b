// Says what a history keeps of a tick.
#pragma once

#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Removes a run's events and the CPU's cores, and rounds the digits that are only noise. For a
/// history that `is_shared`, it also removes what the exporter's /snapshot does not show.
void reduce_for_history(Tick& tick, bool is_shared);

}  // namespace gwatt::app
