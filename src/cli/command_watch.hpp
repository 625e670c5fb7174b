#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "metrics/job_watch.hpp"
#include "model/snapshot.hpp"
#include "os/ration.hpp"
#include "owners/process_tree.hpp"

namespace gwatt::cli {

/// Follows a command's processes, and the counters and sections that they share.
class CommandWatch {
 public:
  /// For the commands that this process will start, with `job_variable` in their environment.
  explicit CommandWatch(const std::string& program);

  /// For a process that is running already.
  explicit CommandWatch(unsigned pid);

  /// NAME=VALUE, or empty.
  [[nodiscard]] const std::string& job_variable() const { return job_variable_; }

  /// All but its time. Counters that are costly to read are left out, unless it `is_at_an_edge`.
  Progress progress(const std::vector<Gpu>& gpus, bool is_at_an_edge);

  std::vector<metrics::JobWatch::Edge> take_section_edges();

  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  void find_jobs();
  [[nodiscard]] std::vector<CounterTotal> read_counters();

  ProcessTree tree_;
  bool is_parent_;
  std::string job_variable_;
  std::string problem_;
  std::map<std::string, std::unique_ptr<metrics::JobWatch>> jobs_;
  os::Ration counter_ration_{100};
  os::Ration search_ration_{500};
  double cpu_time_ = 0;
  std::vector<unsigned> own_pids_;
};

}  // namespace gwatt::cli
