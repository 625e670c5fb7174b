// The job that --pid, --user and --job choose in a file.
#pragma once

#include <optional>
#include <string>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// A process is the job's if it meets all conditions that are given.
struct JobChoice {
  std::optional<std::size_t> pid;
  std::optional<std::string> user;
  std::optional<std::string> job;  ///< This may also be a Slurm array, or its task, as in `5_0`.

  [[nodiscard]] bool is_given() const { return pid || user || job; }
  [[nodiscard]] bool matches(const Gpu& gpu, const Process& process) const;

  /// Returns a text such as `job 7 of ada`.
  [[nodiscard]] std::string in_words() const;
};

}  // namespace gwatt::app
