// Adds up the files of one job's workers, within a budget for each user.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "lib/metrics/jobs.hpp"
#include "lib/metrics/worker_file_reader.hpp"

namespace gwatt::metrics {

/// The bytes of memory and text that one user's jobs may take.
struct OutputBudget {
  explicit OutputBudget(std::size_t bytes) : general(bytes - bytes / 8), reserve(bytes / 8) {}

  ByteBudget general;
  /// The reserve is for small metrics and overflow series, so that a metric with too many labels
  /// loses only its own detail.
  ByteBudget reserve;
};

/// Adds up the worker files of one job.
class JobAggregator {
 public:
  /// REQUIRES: `budget` outlives this object.
  JobAggregator(uid_t user, std::string name, OutputBudget& budget);

  void add_unshared_workers(Word64 count) { job_.unshared_workers += count; }

  /// Adds one worker's file. Series past the budget are added to the overflow series, or left out
  /// if they are gauges. In that case it throws BadFile, after adding all the rest.
  void add_worker(std::size_t worker_slot, bool is_alive, const WorkerFileContents& contents);

  /// Returns the sums. Workers may give one name different kinds or edges, as after a change to the
  /// program, and then the newest living worker wins. `conflicts` receives the names on which
  /// living workers differ.
  JobMetrics finish(std::vector<std::string>& conflicts);

 private:
  using MetricShape = std::tuple<std::string, MetricKind, std::vector<double>>;
  /// The pair holds whether a worker is alive, and when it started.
  using WorkerPriority = std::pair<bool, std::uint64_t>;
  struct CandidateTable {
    MetricTable table;
    WorkerPriority priority;
  };

  bool add_table(const MetricTable& table, std::size_t worker_slot, WorkerPriority priority);
  bool try_to_add(MetricTable& table, const SeriesRow& row);

  OutputBudget& budget_;
  JobMetrics job_;
  std::string name_as_label_;
  std::map<MetricShape, CandidateTable> candidates_;
};

}  // namespace gwatt::metrics
