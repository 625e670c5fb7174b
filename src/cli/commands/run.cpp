#include <unistd.h>

#include "cli/options.hpp"
#include "features/report/summary_windows.hpp"
#include "features/run/run.hpp"
#include "features/run/slurm_task.hpp"
#include "lib/text/strings.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {
namespace {

struct RunOptions {
  std::vector<std::string> command;
  std::optional<std::string> pid, time, repeat, summary, recording, html;
  bool force = false;
  ProgressArguments progress;
  RateArguments rates;
};

void check(const SourceOptions& source, const RunOptions& options) {
  if (!source.is_this_machine())
    usage_error("run measures this machine. For a file, use: gwatt report FILE");
  if (options.pid.has_value() != options.command.empty()) {
    usage_error("give either a command or --pid. For example: gwatt run -- python train.py");
  }
  if (options.pid && options.repeat) usage_error("--repeat needs a command, rather than --pid");
  if (options.time && !options.pid)
    usage_error("--for goes with --pid. To end a command after a while, put `timeout` before it");
  if (options.pid && options.progress.nvtx)
    usage_error("--nvtx needs a command, rather than --pid");
  if (options.recording == "-")
    usage_error("standard output is the command's. Name a file with -o");
  check_distinct_outputs({options.recording, options.summary, options.html});
}

ProcessStat find_process(const std::string& typed) {
  const auto pid = text::parse_integer<unsigned>(typed);
  if (!pid || *pid == 0) usage_error("--pid needs a process id, such as `gwatt` lists");
  const std::optional<ProcessStat> stat = read_stat(*pid);
  if (stat && !stat->ended && *pid != static_cast<unsigned>(getpid())) return *stat;
  throw Error(Failure::failed,
              "there is no process " + typed + " to be seen. `gwatt` lists those on GPUs");
}

int run_run(const SourceOptions& source, const RunOptions& options) {
  check(source, options);
  const std::size_t repeats =
      parse_count("--repeat", options.repeat.value_or("1"), 1, SummaryWindows::max_runs);
  const SlurmTask task = SlurmTask::from_environment();
  const auto named = [&](const std::optional<std::string>& pattern) {
    return pattern ? std::optional(task.file_name(*pattern)) : std::nullopt;
  };
  return measure_run(
      source, {options.command,
               options.pid ? std::optional(find_process(*options.pid)) : std::nullopt, repeats,
               named(options.summary), named(options.html), named(options.recording), options.force,
               options.time ? std::optional(parse_seconds("--for", *options.time, 0.001, 1e9))
                            : std::nullopt,
               options.progress.parsed(), options.rates.parsed()});
}

}  // namespace

Command run_command() {
  const auto to = std::make_shared<RunOptions>();
  return with_options(
      {"run",
       "-- CMD...",
       "Runs a command, and tells what it cost and what held it back",
       "The summary goes to standard error, and the command's status is passed on.",
       {command_option(to->command),
        summary_option(to->summary),
        html_option(to->html),
        {"-o,--output", "FILE", &to->recording, "Record every field, for `gwatt report`"},
        force_option(to->force),
        {"--repeat", "N", &to->repeat, "Run it N times, and give mean and spread"},
        {"--pid", "PID", &to->pid, "Measure a running process, until it ends or Ctrl+C"},
        {"--for", "TIME", &to->time, "Measure it for no longer, such as 60s"}},
       {"gwatt run --html run.html -- python train.py --epochs 3",
        "gwatt run --repeat 5 -- ./benchmark", "gwatt run --pid 4242 --for 5m --price 0.25"},
       bind_options(run_run, to)},
      {to->progress.options(), to->rates.options()});
}

}  // namespace gwatt::app
