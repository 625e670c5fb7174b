// The options --history and --keep, which `record` and `serve` share.
#pragma once

#include "cli/usage/syntax.hpp"
#include "features/record/history_writer.hpp"

namespace gwatt::app {

/// Both options as the user typed them.
struct HistoryArguments {
  std::optional<std::string> directory;
  std::vector<std::string> keep;

  [[nodiscard]] std::vector<Option> options();

  /// Returns nothing without --history. Throws Error.
  [[nodiscard]] std::optional<HistoryOptions> parsed(const SourceOptions& source) const;
};

}  // namespace gwatt::app
