// Collects what the readings show around the time when a job was last seen.
#pragma once

#include "features/report/event_log.hpp"
#include "features/report/job_finder.hpp"
#include "pipeline/progress/hang_watch.hpp"

namespace gwatt::app {

class EndingWatch {
 public:
  explicit EndingWatch(const FoundJob& job);

  /// `pids` are the job's processes in the tick. REQUIRES: the tick has only the job's GPUs.
  void add(const Tick& tick, const JobPids& pids);

  /// Returns whether later ticks can change nothing.
  [[nodiscard]] bool is_done() const { return is_done_; }

  /// Returns the ending, with times that count from `origin`. Call it only once.
  JobEnding finish(double origin);

 private:
  void note_last_readings(const Tick& tick, const std::set<int>& own_gpus);
  void note_fullness(MachineEvent::Kind kind, std::optional<int> gpu, const Value& used,
                     const Value& total, double time);
  void note_absence(const Tick& tick);

  Period seen_;
  JobEnding ending_;
  Period window_;
  EventLog events_;
  HangWatch hangs_;
  std::set<int> recent_gpus_;  ///< The job was on these GPUs within the window.
  std::set<int> last_gpus_;    ///< It was on these at its last reading.
  /// This has the newest evidence of each kind that comes from readings, for each GPU.
  std::map<std::pair<MachineEvent::Kind, std::optional<int>>, MachineEvent> conditions_;
  bool is_done_ = false;
};

}  // namespace gwatt::app
