// The job that a run's ticks tell of: its processes, and what bounds its GPUs.
#pragma once

#include <set>

#include "features/report/summary.hpp"
#include "lib/energy/attribution.hpp"
#include "lib/energy/job_tracker.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

class RecordedJob {
 public:
  /// False for a log, whose GPUs count whole.
  [[nodiscard]] bool exists() const { return exists_; }

  /// For the start that begins a recording. `gpus` are from just before it.
  void begin(const CommandStart& start, const std::vector<Gpu>& gpus);

  /// Settles which of the tick's processes count as the job's, in `progress`, and enters their use
  /// of the GPUs in the ledger. See JobTracker::add for `is_inside`.
  void add(const std::vector<Gpu>& gpus, Progress& progress, double time, bool is_inside,
           energy::SensorHistory& ledger);

  [[nodiscard]] energy::JobScope scope(bool gpus_are_named) const;

 private:
  void find_unidentified(const std::vector<Gpu>& gpus, JobPids& job) const;

  energy::JobTracker tracker_;
  bool are_named_ = false;                   ///< In all of the recordings that were joined.
  std::optional<std::vector<int>> visible_;  ///< In any of them.
  std::set<unsigned> pids_at_start_;
  std::size_t max_gpus_ = 0;
  bool exists_ = false;
  bool is_before_start_ = false;
};

}  // namespace gwatt::app
