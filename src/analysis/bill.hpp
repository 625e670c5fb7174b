// A cluster's GPU time and energy, by user, job, pod or namespace.
#pragma once

#include <string>
#include <vector>

#include "analysis/summary.hpp"

namespace gwatt::analysis {

struct Bill {
  struct Row {
    std::vector<Value> names;  ///< One for each of the columns.
    UserSummary usage;
  };

  std::string by;                    ///< What a row is, as in `job`.
  std::vector<std::string> columns;  ///< What tells the rows apart, as in `job` and `user`.
  std::vector<Row> rows;             ///< Those that have used the most come first.
  Summary summary;                   ///< The window, the notes, and the same use by user. No GPUs.
};

}  // namespace gwatt::analysis
