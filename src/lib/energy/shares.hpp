// Divides one GPU's energy over a summary's time among its processes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::energy {

struct ProcessShare {
  Value pid, user, command, job;
  bool own = false;   ///< True if the process counts as the measured job's.
  double energy = 0;  ///< This is the energy of the process's work.
  /// This is the process's part of EnergyShares::idle, from the time when it held the GPU.
  double idle_energy = 0;
};

/// An estimated division of a GPU's energy. `idle`, `unattributed` and the processes' `energy` add
/// up to the total.
struct EnergyShares {
  double idle = 0;
  double unattributed = 0;
  std::vector<ProcessShare> processes;  ///< The largest comes first.
  std::map<std::string, double> jobs;   ///< Sums the same processes by their Slurm job.
};

/// Returns whether the process began after its PID was last listed, and so is a new process. Its
/// title is no evidence, since a program may change that at any time.
inline bool started_since(const Process& process, double now, double last_seen) {
  const auto age = process[ProcessField::age].number();
  return age && now - *age > last_seen;
}

/// Adds up the PowerSplit of each reading.
class ShareAccumulator {
 public:
  /// Adds a reading that was taken at `time` and stands for `seconds`.
  void add(const Gpu& gpu, double time, double seconds, const JobPids& job);

  [[nodiscard]] EnergyShares divide(double joules) const;

 private:
  struct ProcessEntry {
    ProcessShare share;
    double last_seen = 0;
  };

  ProcessShare& share_of(const Process& process, double time);
  void drop_smallest_half();

  double total_ = 0;
  double idle_ = 0;
  double last_time_ = 0;
  /// Processes with the same PID are in the order in which they started.
  std::multimap<unsigned, ProcessEntry> by_pid_;
};

}  // namespace gwatt::energy
