// Turns snapshots into what they show of one job's use of each GPU.
#pragma once

#include <map>

#include "lib/energy/ledger.hpp"

namespace gwatt::energy {

class JobTracker {
 public:
  /// For a job that is about to start, so that what is on the GPUs now is not taken for a sign of
  /// it. Without this call the job is taken to have run before the first snapshot.
  void note_start(const std::vector<Gpu>& gpus);

  /// Once a process has been identified as the job's, PIDs can be trusted, and those that cannot be
  /// identified are others'. This removes them, unless the job delegates.
  void narrow(JobPids& job);

  /// Enters each GPU's use in the ledger. A snapshot from outside the job's run counts only where
  /// it shows the job, or where there is no other.
  void add(const std::vector<Gpu>& gpus, const JobPids& job, double time, bool is_inside,
           Ledger& ledger);

 private:
  struct Before {
    double mebibytes = 0;
    bool was_idle = true;
  };

  [[nodiscard]] bool shows_signs(const Gpu& gpu, bool is_unlistable) const;
  [[nodiscard]] UseTally rates_of(const Gpu& gpu, const JobPids& job, double watts) const;

  std::map<int, Before> before_;  ///< Empty for a job that was running already.
  std::map<int, double> last_watts_;
  bool has_identified_ = false;
};

}  // namespace gwatt::energy
