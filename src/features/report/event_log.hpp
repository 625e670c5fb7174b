// Notes Xids, lost and stalled GPUs and gaps in the readings with their times, in bounded memory.
#pragma once

#include "features/report/activity.hpp"
#include "features/report/periods.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

class EventLog {
 public:
  /// Only what falls within the range is kept. Pass the ticks next to it too, which show its gaps.
  void add(const Tick& tick, const Period& range);

  /// Returns the events, with times that count from `origin`. Call it only once.
  CondensedList<MachineEvent> finish(double origin);

 private:
  void note_state(const Gpu& gpu, double time);
  void close(MachineEvent event);

  std::map<int, MachineEvent> silent_;  ///< These GPUs are lost or stalled at present.
  CondensedList<MachineEvent> closed_;
  std::optional<double> last_time_;
};

}  // namespace gwatt::app
