#include "cli/run_options.hpp"

namespace gwatt::app {

Command run_command() {
  const auto to = std::make_shared<RunOptions>();
  const auto run = [](const SourceOptions& source, const RunOptions& options) {
    return measure_run(source, options.plan(source, "run"));
  };
  return with_options(
      {"run",
       "-- CMD...",
       "Runs a command, and tells what it cost and what held it back",
       "The summary goes to standard error, and the command's status is passed on.",
       to->options(),
       {"gwatt run --html run.html -- python train.py --epochs 3",
        "gwatt run --repeat 5 -- ./benchmark", "gwatt run --pid 4242 --for 5m --price 0.25"},
       bind_options(run, to)},
      {{{"--repeat", "N", &to->repeat, "Run it N times, and give mean and spread"}}});
}

}  // namespace gwatt::app
