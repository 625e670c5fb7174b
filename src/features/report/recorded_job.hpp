// Reconstructs a job from a run's ticks: which processes are its own, and which GPUs it may use.
#pragma once

#include <set>

#include "features/report/summary.hpp"
#include "lib/energy/attribution.hpp"
#include "lib/energy/job_tracker.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

class RecordedJob {
 public:
  /// Returns false for a log, which has no job, so that its GPUs count whole.
  [[nodiscard]] bool exists() const { return exists_; }

  /// Takes the start that begins a recording. `gpus` were read just before it.
  void begin(const CommandStart& start, const std::vector<Gpu>& gpus);

  /// See JobTracker.
  void leave_out_absences() { tracker_.leave_out_absences(); }
  void note_gap() { tracker_.note_gap(); }

  /// Decides which of the tick's processes are the job's, notes that in `progress`, and adds their
  /// use of the GPUs to `sensors`. See JobTracker::add for `is_inside`.
  void add(const std::vector<Gpu>& gpus, Progress& progress, double time, bool is_inside,
           energy::SensorHistory& sensors);

  [[nodiscard]] energy::JobScope scope(bool gpus_are_named) const;

 private:
  void find_unidentified(const std::vector<Gpu>& gpus, JobPids& job) const;

  energy::JobTracker tracker_;
  bool gpus_are_named_ = false;              ///< True if that holds in all joined recordings.
  std::optional<std::vector<int>> visible_;  ///< Lists the GPUs that are visible in any of them.
  std::set<unsigned> pids_at_start_;
  std::size_t max_gpus_ = 0;
  unsigned sharers_ = 1;
  bool exists_ = false;
  bool is_before_start_ = false;
};

}  // namespace gwatt::app
