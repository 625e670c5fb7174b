// Parses Prometheus's text format.
#pragma once

#include <string_view>
#include <vector>

namespace gwatt::app {

/// It points into the text.
struct ExposedSample {
  std::string_view name;
  std::vector<std::string_view> labels;  ///< Each is as it was written, such as `mode="decode"`.
  double value = 0;
  std::string_view type;  ///< This is from the TYPE line of its family, or empty.
};

/// Leaves out lines that cannot be read, and numbers that are not finite.
std::vector<ExposedSample> parse_exposition(std::string_view text);

}  // namespace gwatt::app
