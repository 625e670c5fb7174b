#include "cli/run_options.hpp"

#include <unistd.h>

#include "features/report/summary_windows.hpp"
#include "features/run/slurm_task.hpp"
#include "lib/text/strings.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {
namespace {

void check_run_options(const SourceOptions& source, const RunOptions& options,
                       const std::string& name) {
  if (!source.is_this_machine())
    usage_error(name + " measures this machine. For a file, use: gwatt report FILE");
  if (options.pid.has_value() != options.command.empty()) {
    usage_error("give either a command or --pid. For example: gwatt " + name +
                " -- python train.py");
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

}  // namespace

std::vector<Option> RunOptions::options() {
  std::vector<Option> all{
      command_option(command),
      summary_option(summary),
      html_option(html),
      {"-o,--output", "FILE", &recording, "Record every field, for `gwatt report`"},
      force_option(force),
      {"--pid", "PID", &pid, "Take a running process, until it ends or Ctrl+C"},
      {"--for", "TIME", &time, "Take it for no longer, such as 60s"}};
  append_all(all, progress.options());
  append_all(all, rates.options());
  return all;
}

RunPlan RunOptions::plan(const SourceOptions& source, const std::string& name) const {
  check_run_options(source, *this, name);
  const std::size_t repeats =
      parse_count("--repeat", repeat.value_or("1"), 1, SummaryWindows::max_runs);
  const SlurmTask task = SlurmTask::from_environment();
  const auto named = [&](const std::optional<std::string>& pattern) {
    return pattern ? std::optional(task.file_name(*pattern)) : std::nullopt;
  };
  return {command,
          pid ? std::optional(find_process(*pid)) : std::nullopt,
          repeats,
          named(summary),
          named(html),
          named(recording),
          force,
          time ? std::optional(parse_seconds("--for", *time, 0.001, 1e9)) : std::nullopt,
          progress.parsed(),
          rates.parsed()};
}

}  // namespace gwatt::app
