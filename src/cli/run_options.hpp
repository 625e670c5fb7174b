// The options that `gwatt run` and `gwatt govern` share.
#pragma once

#include "cli/options.hpp"
#include "features/run/run.hpp"

namespace gwatt::app {

struct RunOptions {
  std::vector<std::string> command;
  std::optional<std::string> pid, time, repeat, summary, recording, html;
  bool force = false;
  ProgressArguments progress;
  RateArguments rates;

  /// Returns every option but --repeat.
  [[nodiscard]] std::vector<Option> options();

  /// `name` is the command's, for messages. Throws Error.
  [[nodiscard]] RunPlan plan(const SourceOptions& source, const std::string& name) const;
};

}  // namespace gwatt::app
