// Finishes the counters that gwatt has found by itself, once a summary knows them all.
#pragma once

#include "features/report/summary.hpp"
#include "pipeline/progress/counter_names.hpp"

namespace gwatt::app {

/// Returns what stands for a counter's name until `name_counters` is called.
inline std::string counter_key(const CounterId& id) {
  return id.source.empty() ? id.name : id.name + '\0' + id.source;
}

/// A trainer counts only while it trains, so a count that was read just after a section's edge
/// goes back to that section. REQUIRES: the sections still have their `counts`.
void keep_steps_in_training(Summary& summary);

/// Gives the counters the names to show, drops those that are not shown, and puts the most telling
/// first.
void name_counters(Summary& summary);

}  // namespace gwatt::app
