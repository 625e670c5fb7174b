// The live side of a run's job: its processes, counters and sections.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/metrics/job_watch.hpp"
#include "lib/os/duty_cycle_limiter.hpp"
#include "lib/owners/job_processes.hpp"

namespace gwatt::cli {

/// Follows a command's processes, and the counters and sections that they share.
class CommandWatch {
 public:
  /// For the commands that this process will start, with `variables` in their environment.
  CommandWatch(const std::string& program, const std::vector<std::string>& words);

  /// For a process that is running already.
  explicit CommandWatch(unsigned pid);

  CommandWatch(const CommandWatch&) = delete;
  CommandWatch& operator=(const CommandWatch&) = delete;
  ~CommandWatch() = default;

  /// Each is NAME=VALUE.
  /// `gpus` are from before the command begins.
  [[nodiscard]] std::vector<std::string> variables(const std::vector<Gpu>& gpus) const;

  [[nodiscard]] bool was_running() const { return was_running_; }

  /// Finds the processes, and the jobs that they have joined. Its counters are those of the last
  /// `take_growth`, and it lacks its time and its GPU processes.
  Progress progress();

  /// See JobProcesses::identify.
  JobPids identify(std::vector<Gpu>& gpus) { return processes_.identify(gpus); }

  /// What the counters have gained since the last call.
  std::vector<CounterGrowth> take_growth();

  /// The workers of one repeat are not added to those of the next.
  void forget_workers() {
    seats_.clear();
    workers_.clear();
  }

  std::vector<metrics::JobWatch::SectionBoundary> take_section_edges();

  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  void find_jobs();
  [[nodiscard]] bool is_outsider(const metrics::ProcessId& process);

  JobProcesses processes_;
  bool was_running_;
  std::string job_name_, job_directory_;  ///< Empty where metrics are not shared.
  std::string problem_;
  std::map<std::string, std::unique_ptr<metrics::JobWatch>> jobs_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> outsiders_;  ///< PIDs, and their starts.
  os::DutyCycleLimiter search_ration_{500};
  double cpu_time_ = 0;
  std::map<std::string, double> totals_;
  /// For each job, the seats that have added to each counter.
  std::map<std::string, std::map<std::string, std::set<std::size_t>>> seats_;
  std::map<std::string, std::size_t> workers_;  ///< Of each counter, the most in any one job.
  std::set<std::string> finished_jobs_;         ///< They had no worker at the last search.
  bool has_lost_counts_ = false;
};

}  // namespace gwatt::cli
