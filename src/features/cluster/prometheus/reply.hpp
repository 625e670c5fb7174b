// Parses the JSON replies of Prometheus's query API.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app {

struct PromPoint {
  double time = 0;
  double value = 0;
};

struct PromSeries {
  std::map<std::string, std::string, std::less<>> labels;
  /// The points are in order of time and finite. There is at least one.
  std::vector<PromPoint> points;

  /// Returns an empty string if the series has no such label.
  [[nodiscard]] const std::string& label(std::string_view name) const;
};

struct QueryReply {
  bool is_success = false;
  bool is_partial = false;
  std::string error;
  std::vector<std::string> warnings;
  std::vector<PromSeries> series;
};

/// Returns nothing if the text is not a reply of the query API.
std::optional<QueryReply> parse_reply(std::string json);

}  // namespace gwatt::app
