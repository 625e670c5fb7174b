#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fleet/cluster/prometheus.hpp"

namespace gwatt::fleet {

/// What the query API answers.
struct QueryReply {
  bool is_success = false;
  bool is_partial = false;
  std::string error;
  std::vector<std::string> warnings;
  std::vector<Series> series;
};

/// Absent if the text is no such answer.
std::optional<QueryReply> parse_reply(std::string json);

}  // namespace gwatt::fleet
