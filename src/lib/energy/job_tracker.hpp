// Derives from snapshots how one job uses each GPU, and records that in a SensorHistory.
#pragma once

#include <map>

#include "lib/energy/sensor_history.hpp"

namespace gwatt::energy {

class JobTracker {
 public:
  /// Records the GPUs' state just before the job starts, so that existing activity is not taken for
  /// the job's. Without this call, the job is assumed to have run before the first snapshot.
  void note_start(const std::vector<Gpu>& gpus);

  /// Gives the job nothing of a GPU while it has no process there. That is for a set of unrelated
  /// jobs, such as a user's, which do not keep a GPU in between.
  void leave_out_absences() { counts_absences_ = false; }

  /// Says that the next snapshot follows a gap. Where absences are left out, only the processes
  /// that outlast the gap get any of it.
  void note_gap();

  /// Once one process has been identified as the job's, PIDs can be trusted, so unidentified
  /// processes belong to others. This removes them, unless the job uses a daemon.
  void drop_unidentified(JobPids& job);

  /// Adds each GPU's usage to `history`. A snapshot from outside the job's run counts only for GPUs
  /// on which it shows the job, or that have no other snapshot.
  void add(const std::vector<Gpu>& gpus, const JobPids& job, double time, bool is_inside,
           SensorHistory& history);

 private:
  struct StateBeforeJob {
    double mebibytes = 0;
    bool was_idle = true;
  };

  struct LastReading {
    double time = 0, watts = 0, share = 0;
    Value counter;
    JobPids job;
    bool precedes_gap = false;
  };

  void add_gap(const Gpu& gpu, const LastReading& before, const LastReading& after,
               SensorHistory& history) const;
  [[nodiscard]] bool has_unexplained_activity(const Gpu& gpu, bool is_unlistable) const;
  [[nodiscard]] UsageSums rates_of(const Gpu& gpu, const JobPids& job, double watts) const;

  std::map<int, StateBeforeJob> before_;  ///< The map is empty for a job that was running already.
  std::map<int, double> last_watts_;
  std::map<int, LastReading> last_readings_;  ///< These are kept only if absences are left out.
  bool has_identified_ = false;
  bool counts_absences_ = true;
};

}  // namespace gwatt::energy
