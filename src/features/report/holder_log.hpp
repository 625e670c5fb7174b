// Notes who held each GPU from when to when, in bounded memory.
#pragma once

#include "features/report/activity.hpp"
#include "features/report/periods.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Returns whether the reading says nothing of who is on the GPU, as when that is stalled or lost.
bool lacks_process_list(const Gpu& gpu);

/// Returns the holding that one reading of a process shows.
Holding holding_of(const Process& process, int gpu, double time);

/// Returns whether a process is not the one that had its PID in `earlier`. `was_absent` says that
/// a reading in between did not list the PID.
bool reuses_pid(const Process& process, double time, const Holding& earlier, bool was_absent);

class HolderLog {
 public:
  /// Holdings are cut to the range. Pass the ticks next to it too, which show what crosses its
  /// edges.
  void add(const Tick& tick, const Period& range);

  /// Returns the holdings of each GPU, with times that count from `origin`. Call it only once.
  std::map<int, CondensedList<Holding>> finish(double origin);

 private:
  void add(const Gpu& gpu, double time);
  void close(Holding holding);

  /// The keys are the GPU and the PID.
  std::map<int, std::map<unsigned, Holding>> open_;
  std::map<int, CondensedList<Holding>> closed_;
  Period range_;
  double last_time_ = -HUGE_VAL;
};

}  // namespace gwatt::app
