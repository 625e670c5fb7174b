// One GPU's energy over a summary's time, process by process.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::energy {

struct ProcessShare {
  Value pid, user, command, job;
  bool own = false;        ///< It counts as the measured job's.
  double energy = 0;       ///< Of its work.
  double idle_energy = 0;  ///< Its part of Shares::idle, from while it held the GPU.
};

/// Estimates. Idle, unattributed and the processes' `energy` add up to the GPU's energy.
struct Shares {
  double idle = 0;
  double unattributed = 0;
  std::vector<ProcessShare> processes;  ///< The largest first.
  std::map<std::string, double> jobs;   ///< The same processes, by their Slurm job.
};

/// Adds up each moment's Split.
class ShareAccumulator {
 public:
  /// The reading is from `time`, and stands for that many seconds.
  void add(const Gpu& gpu, double time, double seconds, const JobPids& job);

  [[nodiscard]] Shares divide(double joules) const;

 private:
  struct Entry {
    ProcessShare share;
    double last_seen = 0;
  };

  ProcessShare& share_of(const Process& process, double time);
  void drop_the_smallest();

  double total_ = 0;
  double idle_ = 0;
  double last_time_ = 0;
  /// Those of one PID are in the order in which they started.
  std::multimap<unsigned, Entry> by_pid_;
};

}  // namespace gwatt::energy
