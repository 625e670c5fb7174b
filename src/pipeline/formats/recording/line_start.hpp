// Reads only the first keys of a recording's line, which is far faster than parsing it.
#pragma once

#include <optional>
#include <string_view>

namespace gwatt::app {

/// Its texts are parts of the line, with any escapes left in them.
struct LineStart {
  std::string_view type;
  std::optional<double> time;
  std::string_view hostname;
};

/// Finds `type`, `time` and `hostname`, as far as the line begins with those in that order.
LineStart read_line_start(std::string_view line);

}  // namespace gwatt::app
