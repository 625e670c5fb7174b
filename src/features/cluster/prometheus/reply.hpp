#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app {

struct Point {
  double time = 0;
  double value = 0;
};

struct Series {
  std::map<std::string, std::string, std::less<>> labels;
  std::vector<Point> points;  ///< In their order, finite, and at least one.

  /// Empty if it has none of that name.
  [[nodiscard]] const std::string& label(std::string_view name) const;
};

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

}  // namespace gwatt::app
