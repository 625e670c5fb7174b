// Reads the metrics of all jobs on this machine from their shared files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/metrics/job.hpp"

namespace gwatt::metrics {

struct AllJobMetrics {
  std::vector<JobMetrics> jobs;
  std::size_t skipped_files = 0;
  /// The notices describe the first few skipped files, and may quote untrusted text.
  std::vector<std::string> notices;
};

/// The limits on one user's jobs, in bytes.
struct UserLimits {
  std::size_t series = 256U << 20U;     ///< This limits the memory and text of all series.
  std::size_t one_file = 512U << 20U;   ///< This limits the memory for one file while it is read.
  std::size_t reading = 2048UL << 20U;  ///< This limits the work of reading all files.
  std::optional<uid_t> only_user = {};  ///< If this is set, other users' jobs are left out.
};

/// Reads the jobs under `runtime` that this user may read, and removes those that have finished. A
/// bad file is skipped, and one user's files cannot crowd out another's. Throws Error if the
/// directory exists and cannot be opened.
AllJobMetrics read_jobs(const std::string& runtime, const UserLimits& limits = {});

}  // namespace gwatt::metrics
