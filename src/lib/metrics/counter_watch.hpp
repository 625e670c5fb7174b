// Follows the counters in one job's files, and reports each worker's increments.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/worker_file_reader.hpp"

namespace gwatt::metrics {

/// Returns whether a worker belongs to another program that has joined the same job.
using IsForeignWorker = std::function<bool(const ProcessId&)>;

/// The key of a counter's total is the name and the labels.
using TotalsByLabels = std::map<std::pair<std::string, std::string>, double>;

struct CounterIncrement {
  std::string name;
  std::string labels;  ///< The labels are empty for the sum over all labels.
  double amount = 0;
  std::size_t worker_slot = 0;
};

/// Keeps the workers' files open, so that their counts survive a deletion, such as by systemd's
/// RemoveIPC.
class CounterWatch {
 public:
  /// Without `is_foreign_worker`, all counts are reported. With it, the counts of foreign workers
  /// are left out, as are those that earlier programs left in a job that GWATT_JOB names.
  CounterWatch(os::Descriptor job_file, IsForeignWorker is_foreign_worker);

  /// Returns whether the job's files were deleted. Later workers then create the job again.
  [[nodiscard]] bool is_deleted() const;

  /// Appends what was counted since the last call. A new counter is appended even if it has not
  /// increased. `directory` is null once the files are deleted.
  void read(const JobDirectory* directory, std::vector<CounterIncrement>& increments);

  /// Returns whether some counts can never be reported.
  [[nodiscard]] bool has_lost_counts() const { return has_lost_counts_; }

 private:
  struct TrackedWorkerFile {
    std::size_t worker_slot = 0;
    /// The descriptor is empty for a worker slot past the limit on open files.
    os::Descriptor file = {};
    ProcessId worker = {};
    bool is_foreign = false;
    TotalsByLabels totals = {};
  };

  void read_worker_slot(const JobDirectory* directory, std::size_t worker_slot,
                        std::vector<CounterIncrement>& increments);
  void read_file(const os::Descriptor& file, TrackedWorkerFile& tracked, bool is_first,
                 std::vector<CounterIncrement>& increments);

  os::Descriptor job_file_;
  IsForeignWorker is_foreign_worker_;
  bool is_named_ = false;
  std::map<std::size_t, TrackedWorkerFile> worker_files_;
  std::vector<TrackedWorkerFile> deleted_;
  /// Counts the worker slots that were taken when the files were deleted.
  std::size_t slots_taken_ = 0;
  bool has_lost_counts_ = false;
};

}  // namespace gwatt::metrics
