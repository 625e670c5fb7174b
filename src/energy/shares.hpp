#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace gwatt::energy {

struct ProcessShare {
  Value pid, user, command, job;
  bool own = false;  ///< It belongs to the command that is measured.
  double energy = 0;
};

/// Estimates. Idle, unattributed and the processes add up to the GPU's energy.
struct Shares {
  double idle = 0;
  double unattributed = 0;
  std::vector<ProcessShare> processes;  ///< The largest first.
  std::map<std::string, double> jobs;   ///< The same processes, by their Slurm job.
};

/// The part of a GPU's power, from 0 to 1, that each listed process causes, by its utilisation.
/// Absent where that cannot be told. An idle GPU's power is nobody's.
std::vector<Value> shares_of_processes(const Gpu& gpu);

/// Divides one GPU's energy among its processes in that way, moment by moment.
class ShareBook {
 public:
  /// The reading stands for that many seconds. `own_pids` is sorted.
  void add(const Gpu& gpu, double seconds, const std::vector<unsigned>& own_pids);

  [[nodiscard]] Shares divide(double joules) const;

 private:
  void credit(const Process& process, double joules, const std::vector<unsigned>& own_pids);
  void drop_the_smallest();

  double total_ = 0;
  double idle_ = 0;
  std::map<std::pair<unsigned, std::string>, ProcessShare> by_pid_and_command_;
};

}  // namespace gwatt::energy
