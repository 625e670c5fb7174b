// Finds exporters that have watched the same GPUs at the same time, so that their use counts once.
#pragma once

#include "features/cluster/prometheus/prometheus.hpp"

namespace gwatt::app {

struct DuplicateExporter {
  std::string instance;
  /// In these parts of the window it ran while no other exporter of its GPUs did.
  std::vector<Period> alone;
};

/// Of the exporters of one GPU, the one that ran longest in the window is not a duplicate. One
/// exporter that is scraped at two addresses is none either, since its counters say so themselves.
std::vector<DuplicateExporter> find_duplicate_exporters(Prometheus& server, const Period& window,
                                                        const std::string& matchers = "");

/// Returns a matcher for all other exporters, or an empty text if there is no duplicate.
std::string without_duplicates(const std::vector<DuplicateExporter>& duplicates);

}  // namespace gwatt::app
