// Runs squeue and scontrol under a timeout, and reads their answers.
#pragma once

#include <functional>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// Runs a command. Returns its output, or `stalled` or `error` if Slurm has not answered.
using AskSlurm = std::function<Value(std::vector<std::string> words)>;

/// Returns nothing if Slurm's commands are not installed.
std::optional<AskSlurm> find_slurm_commands();

struct ListedJob {
  Allocation allocation;
  /// This is like `7`, `5_0` for a task of an array, or `5+0` for a part of a heterogeneous job.
  std::string own_id;
  bool is_completing = false;  ///< It has ended, but its node may still count its GPUs as used.
};

/// `option` is `--jobs=ID` or `--nodelist=NODE`. A job that has ended or is private is not listed.
Listing<ListedJob> list_slurm_jobs(const AskSlurm& ask, const std::string& option);

/// Returns the job's positions among the node's GPUs.
Listing<std::size_t> list_gpus_of_job(const AskSlurm& ask, const ListedJob& job,
                                      const std::string& node);

struct NodeGpus {
  std::optional<Reason> missing;
  std::size_t count = 0, used = 0;
  std::vector<std::size_t> used_positions = {};  ///< Slurm gives these only for some kinds of GPU.
};

NodeGpus read_node_gpus(const AskSlurm& ask, const std::string& node);

}  // namespace gwatt::app
