#pragma once

#include <optional>
#include <string>

#include "cli/feed.hpp"
#include "fleet/cluster/prometheus.hpp"

namespace gwatt::cli {

/// --prometheus and --token-file, as they were typed.
struct PrometheusOptions {
  std::optional<std::string> url, token_file;

  /// Absent without --prometheus. Throws Error if the source options name another source.
  [[nodiscard]] std::optional<fleet::Server> server(const SourceOptions& source) const;
};

/// The one word in a --token-file. Throws Error.
std::string read_token(const std::string& path);

}  // namespace gwatt::cli
