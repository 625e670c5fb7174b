#include <unistd.h>

#include <atomic>

#include "analysis/accounts.hpp"
#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/numbers.hpp"
#include "cli/output_file.hpp"
#include "cli/result_file.hpp"
#include "cli/run_sampler.hpp"
#include "lib/os/signal_name.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "views/summary_text.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_command = 16384;

[[noreturn]] void misused(const std::string& message) { throw Error(Failure::usage, message); }

void check(const SourceOptions& source, const RunOptions& options) {
  if (source.from) misused("run measures this machine. For a file, use: gwatt report FILE");
  if (options.pid.has_value() != options.command.empty()) {
    misused("give either a command or --pid. For example: gwatt run -- python train.py");
  }
  if (options.pid && options.repeat) misused("--repeat needs a command, rather than --pid");
  if (options.recording == "-") misused("standard output is the command's. Name a file with -o");
  refuse_shared_outputs({options.recording, options.summary, options.html});
}

ProcessStat find_process(const std::string& typed) {
  const auto pid = text::parse_integer<unsigned>(typed);
  if (!pid || *pid == 0) misused("--pid needs a process id, such as `gwatt` lists");
  const std::optional<ProcessStat> stat = read_stat(*pid);
  if (stat && !stat->ended && *pid != static_cast<unsigned>(getpid())) return *stat;
  throw Error(Failure::failed,
              "there is no process " + typed + " to be seen. `gwatt` lists those on GPUs");
}

// Its command line could block for good, if it is stuck in the driver.
std::string describe(const ProcessStat& process) {
  const auto line = std::make_shared<std::pair<std::atomic<bool>, Value>>();
  os::BlockingCallPool errands;
  errands.post([line, process] {
    line->second = read_command(SystemRoot(), process.pid, process.short_name);
    line->first = true;
  });
  errands.wait(os::Clock::now() + 200ms);
  return line->first ? line->second.text_or("") : process.short_name;
}

void follow(const ProcessStat& process, Launcher& launcher, RunSampler& sampler) {
  sampler.note_start(describe(process));
  if (isatty(STDERR_FILENO) != 0) {
    tell("measuring process " + std::to_string(process.pid) + " until it ends, or until Ctrl+C");
  }
  Reason why_no_status = Reason::pending;
  while (!launcher.stop_signal(50ms)) {
    const std::optional<ProcessStat> now = read_stat(process.pid);
    if (now && !now->ended && now->start_ticks == process.start_ticks) continue;
    why_no_status = Reason::unsupported;
    break;
  }
  sampler.note_exit({0, why_no_status, why_no_status}, 0);
}

// A run that fails, or a signal to stop, ends the repeats.
int run_repeatedly(const std::string& program, const std::vector<std::string>& words,
                   const std::vector<std::string>& variables, std::size_t repeats,
                   Launcher& launcher, RunSampler& sampler) {
  const std::string line(text::utf8_prefix(command_line(words), longest_command));
  for (std::size_t done = 1;; ++done) {
    sampler.note_start(line);
    const Launcher::Ending ending = launcher.run(program, words, variables);
    sampler.note_exit(
        {0, ending.status, ending.signal != 0 ? os::signal_name(ending.signal) : Value()},
        ending.peak_ram_mib);
    if (ending.status != 0 || done == repeats) return ending.status;
    if (const auto signal = launcher.stop_signal()) return 128 + *signal;
  }
}

// The command's own status counts for more than a failure to write.
bool deliver(const analysis::Summary& summary, const std::vector<ResultFile>& results) {
  bool is_whole = true;
  // The files first: a terminal that has hung up or stopped must not cost them.
  std::vector<Error> failures;
  for (const ResultFile& result : results) {
    try {
      result.write(summary);
    } catch (const Error& error) {
      failures.push_back(error);
      is_whole = false;
    }
  }
  os::write_all(STDERR_FILENO, "\n" + views::summary_text(summary, detect_display(STDERR_FILENO)));
  for (const Error& failure : failures) tell(failure);
  return is_whole;
}

}  // namespace

int run_run(const SourceOptions& source, const RunOptions& options) {
  check(source, options);
  const std::size_t repeats =
      parse_count("--repeat", options.repeat.value_or("1"), 1, analysis::Accounts::most_runs);
  std::optional<ProcessStat> process;
  if (options.pid) process = find_process(*options.pid);
  const std::string program = process ? "" : find_program(options.command.front());
  std::vector<ResultFile> results;
  using enum ResultFile::Format;
  if (options.summary) results.emplace_back(*options.summary, json, options.force);
  if (options.html) results.emplace_back(*options.html, page, options.force);

  auto watch = process ? std::make_unique<CommandWatch>(process->pid)
                       : std::make_unique<CommandWatch>(program, options.command);
  RunSampler sampler(source, std::move(watch), {options.recording.has_value()});
  const std::vector<std::string>& variables = sampler.variables();
  if (options.recording) sampler.record_to({*options.recording, options.force, 1.0});
  warn_of_dead_leases(source);
  Launcher launcher(source.settings);

  int status = 0;
  if (process) {
    follow(*process, launcher, sampler);
  } else {
    status = run_repeatedly(program, options.command, variables, repeats, launcher, sampler);
  }
  const analysis::Summary summary = sampler.finish();
  if (std::ranges::any_of(results, &ResultFile::may_block)) launcher.give_signals_back();
  const bool is_whole = deliver(summary, results) && !sampler.has_lost_the_recording();
  launcher.die_of_ctrl_c(status);
  return status != 0 || is_whole ? status : static_cast<int>(Failure::failed);
}

}  // namespace gwatt::cli
