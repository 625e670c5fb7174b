// A command's use of the host's CPUs and RAM, within a summary's periods.
#pragma once

#include "features/report/gpu_history.hpp"
#include "features/report/periods.hpp"
#include "features/report/summary.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

class CommandHistory {
 public:
  /// The next CPU time is the one that a run starts from.
  void note_start() { last_time_.reset(); }

  void add(const Progress& progress, const Periods& periods);

  /// The command's CPU use between its latest readings, with 100 for each CPU.
  [[nodiscard]] const Value& cpu_util() const { return cpu_util_; }

  void fill(Summary& summary) const;

 private:
  std::optional<double> last_time_;
  double last_cpu_time_ = 0;
  std::optional<double> cpu_time_;
  Value cpu_util_;
  Peak ram_;
};

}  // namespace gwatt::app
