// Every job's metrics, as seen from outside.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/metrics/job.hpp"

namespace gwatt::metrics {

struct Jobs {
  std::vector<Job> jobs;
  std::size_t skipped_files = 0;
  std::vector<std::string> notices;  ///< About the first few of those. They quote others' text.
};

/// What one user's jobs may take, in bytes.
struct UserLimits {
  std::size_t series = 256U << 20U;     ///< Of memory and text.
  std::size_t one_file = 512U << 20U;   ///< Of memory, while it is read.
  std::size_t reading = 2048UL << 20U;  ///< Of work.
  std::optional<uid_t> only_user = {};  ///< Other users' jobs are then left out.
};

/// Reads the jobs under a directory that this user may read, and removes those that are over.
/// A bad file costs only itself, and one user's files cannot crowd out another's.
/// Throws Error if the directory exists and cannot be opened.
Jobs read_jobs(const std::string& runtime, const UserLimits& limits = {});

}  // namespace gwatt::metrics
