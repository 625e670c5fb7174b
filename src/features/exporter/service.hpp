// The threads of `gwatt serve`: they sample, read programs' metrics, write the textfile and answer.
#pragma once

#include "features/exporter/exporter.hpp"
#include "features/record/history_writer.hpp"
#include "lib/metrics/jobs.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct ListenAddress {
  std::string host = "127.0.0.1";  ///< An empty host means every interface.
  unsigned short port = 9400;
};

struct ServiceOptions {
  Exporter::Options exporter;
  metrics::UserLimits limits;  ///< These limits apply to programs' own metrics.
  std::optional<ListenAddress> listen;
  std::string token;  ///< An empty token admits everybody.
  std::optional<std::string> textfile;
  bool reads_profiling_counters = true;
  std::optional<std::string> web_config_file = {};
  /// If this is false, other users' own metrics go only to clients that have proved who they are.
  bool exports_all_users = false;
  std::optional<HistoryOptions> history = {};
};

/// Runs the exporter, and never returns. Throws Error if it cannot start. A later failure ends the
/// process. REQUIRES: `listen` or `textfile` is set.
void serve(const SourceOptions& source, ServiceOptions options);

}  // namespace gwatt::app
