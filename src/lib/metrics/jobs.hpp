// Reads the metrics of all jobs on this machine from their shared files, and formats them as
// Prometheus text.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/metrics/format.hpp"
#include "lib/metrics/metric_table.hpp"

namespace gwatt::metrics {

struct WorkerInfo {
  ProcessId process;  ///< The worker wrote this itself, and it is not verified.
  int rank = -1;
};

/// One job's metrics, as another process reads them from the shared files.
struct JobMetrics {
  uid_t user = 0;  ///< This is the owner of the job's files.
  std::string name;
  std::map<std::size_t, WorkerInfo> workers;  ///< Holds the living workers, by worker slot.
  Word64 unshared_workers = 0;
  /// Counters and samplers are summed over all workers, past and present. Gauges have a row for
  /// each living worker that has set them.
  std::map<std::string, MetricTable> tables;  ///< The key is the exported name.
  /// Counts, for each counter by its declared name, the worker slots in which it is not zero.
  std::map<std::string, std::size_t> workers_by_counter;
};

/// Returns the label that distinguishes the workers' rows of a gauge.
inline std::string worker_label(std::size_t worker_slot) {
  return "gwatt_worker=\"" + std::to_string(worker_slot) + "\"";
}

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
  /// If this is set, the jobs in other directories are left out.
  std::optional<std::vector<std::string>> only_directories = {};
};

/// Reads the jobs under `runtime` that this user may read, and removes those that have finished. A
/// bad file is skipped, and one user's files cannot crowd out another's. Throws Error if the
/// directory exists and cannot be opened.
AllJobMetrics read_jobs(const std::string& runtime, const UserLimits& limits = {});

/// Returns the jobs' metrics with the labels `gwatt_job` and `gwatt_user`, and then gwatt's own
/// series about the jobs. A user who is not in `user_names` appears by id. A metric with a
/// `reserved` name gets the prefix `exported_`. A reserved name that ends in `_` matches as a
/// prefix.
std::string jobs_text(const AllJobMetrics& jobs, const std::map<uid_t, std::string>& user_names,
                      const std::vector<std::string_view>& reserved = {});

}  // namespace gwatt::metrics
