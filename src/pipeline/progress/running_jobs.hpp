// Joins the counters of a machine's jobs to the energy of their processes, for `top` and `serve`.
#pragma once

#include "lib/energy/power_split.hpp"
#include "pipeline/progress/counter_rate.hpp"

namespace gwatt::app {

class RunningJobs {
 public:
  /// Replaces the jobs. Readings that have a process in common are of one job.
  void add_counters(std::vector<JobCounters> readings, double time);

  /// Divides the joules that a GPU has drawn since the last tick among the jobs.
  void add_energy(const Gpu& gpu, const energy::PowerSplit& split, const Value& joules);
  /// Notes that a process's joules since the last tick are not known.
  void add_unknown_energy(unsigned pid);

  /// Returns null for a process without counters.
  [[nodiscard]] const JobRates* job_of(unsigned pid) const;
  /// REQUIRES: `job_of` knows the process.
  [[nodiscard]] const std::string& id_of(unsigned pid) const { return ids_.at(pid); }
  [[nodiscard]] const std::map<std::string, JobRates>& by_id() const { return jobs_; }

 private:
  std::map<std::string, JobRates> jobs_;
  std::map<unsigned, std::string> ids_;
};

}  // namespace gwatt::app
