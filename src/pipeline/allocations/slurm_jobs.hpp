// Follows the Slurm jobs of this node, with as few questions to the controller as possible.
#pragma once

#include <set>

#include "lib/os/clock.hpp"
#include "pipeline/allocations/device_allocation.hpp"
#include "pipeline/allocations/process_finder.hpp"
#include "pipeline/allocations/slurm_commands.hpp"

namespace gwatt::app {

/// A job is noticed by its slurmstepd, asked about once, and over when its batch or extern step is.
/// Polling the node finds a job that has no step here, as from `salloc`, and one that is slow to
/// end.
class SlurmJobs {
 public:
  SlurmJobs(const SystemRoot& root, AskSlurm ask);

  /// This may wait for Slurm. The listing is `unsupported` if the machine is no Slurm node.
  Listing<DeviceAllocation> read(os::Instant now);

 private:
  /// Maps each job's number to the PIDs of its steps here that last as long as the job.
  using Steps = std::map<std::string, std::set<unsigned>>;

  struct KnownJob {
    Allocation allocation;
    std::vector<std::size_t> positions;
    unsigned lasting_step = 0;
    os::Instant check_at;  ///< Slurm is asked again from then on, if the job has no step here.
  };

  bool find_steps(Steps& steps);
  void forget_ended(const Steps& steps, os::Instant now);
  void learn(const std::string& id, os::Instant now);
  void learn(ListedJob job, os::Instant now);
  void poll_node(os::Instant now);
  /// Returns false if Slurm has failed, or a job is still completing.
  bool list_node(os::Instant now);
  [[nodiscard]] std::size_t known_gpus() const;
  [[nodiscard]] Listing<DeviceAllocation> listing(const Steps& steps) const;
  /// Returns true if Slurm has failed, and then leaves it alone for a while.
  bool has_failed(std::optional<Reason> missing, os::Instant now);

  SystemRoot root_;
  AskSlurm ask_;
  ProcessFinder daemons_;
  std::string node_;
  std::vector<DeviceAllocation> devices_;
  std::map<std::string, KnownJob> jobs_;
  NodeGpus node_gpus_{Reason::pending};
  /// The node had more GPUs in use than the jobs that this user may see.
  bool has_hidden_jobs_ = false;
  bool has_extern_steps_ = false;  ///< Every job then has a step on each of its nodes.
  std::optional<Reason> failure_;
  os::Instant poll_at_, retry_at_;
};

}  // namespace gwatt::app
