// `gwatt run`: measures a command or a running process, and delivers the summary.
#pragma once

#include "features/report/cost.hpp"
#include "features/run/run_controller.hpp"
#include "lib/os/process_stat.hpp"
#include "pipeline/origins/origin.hpp"
#include "pipeline/progress/counter_source.hpp"

namespace gwatt::app {

struct RunPlan {
  std::vector<std::string> command;    ///< The command is empty if there is a `process`.
  std::optional<ProcessStat> process;  ///< This process is running already.
  std::size_t repeats = 1;
  std::optional<std::string> summary, html, recording;  ///< These name the files to write.
  bool force = false;
  std::optional<double> max_seconds = {};  ///< The `process` is measured for no longer.
  ProgressOptions progress = {};
  CostRates rates = {};
};

/// Returns the exit status. With a controller, a command under sudo runs as sudo's caller. Throws
/// Error.
int measure_run(const SourceOptions& source, const RunPlan& plan,
                const std::shared_ptr<RunController>& controller = nullptr);

}  // namespace gwatt::app
