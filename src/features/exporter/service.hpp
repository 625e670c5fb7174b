// The threads of `gwatt serve`: they sample, read programs' metrics, write the textfile and answer.
#pragma once

#include "features/exporter/exporter.hpp"
#include "lib/metrics/jobs.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct ListenAddress {
  std::string host = "127.0.0.1";  ///< Empty for every interface.
  unsigned short port = 9400;
};

struct ServiceOptions {
  Exporter::Options exporter;
  metrics::UserLimits limits;  ///< For programs' own metrics.
  std::optional<ListenAddress> listen;
  std::string token;  ///< Empty to let everybody in.
  std::optional<std::string> textfile;
  bool reads_profiling_counters = true;
};

/// Never returns. Throws Error if it cannot start, and later ends the process on a failure.
/// REQUIRES: `listen` or `textfile` is set.
void serve(const SourceOptions& source, const ServiceOptions& options);

}  // namespace gwatt::app
