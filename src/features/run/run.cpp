#include "features/run/run.hpp"

#include <unistd.h>

#include <atomic>

#include "features/lock/restore.hpp"
#include "features/report/result_file.hpp"
#include "features/report/views/summary_views.hpp"
#include "features/run/launcher.hpp"
#include "features/run/run_sampler.hpp"
#include "lib/os/signal_name.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/unicode.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_command = 16384;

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
    warn("measuring process " + std::to_string(process.pid) + " until it ends, or until Ctrl+C");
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
bool deliver(const Summary& summary, const std::vector<ResultFile>& results) {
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
  os::write_all(STDERR_FILENO, "\n" + summary_text(summary, detect_display(STDERR_FILENO)));
  for (const Error& failure : failures) warn_of(failure);
  return is_whole;
}

}  // namespace

int measure_run(const SourceOptions& source, const RunPlan& plan) {
  const std::optional<ProcessStat>& process = plan.process;
  const std::string program = process ? "" : find_program(plan.command.front());
  std::vector<ResultFile> results;
  using enum ResultFile::Format;
  if (plan.summary) results.emplace_back(*plan.summary, json, plan.force);
  if (plan.html) results.emplace_back(*plan.html, page, plan.force);

  auto watch = process ? std::make_unique<CommandWatch>(process->pid)
                       : std::make_unique<CommandWatch>(program, plan.command);
  RunSampler sampler(source, std::move(watch), {plan.recording.has_value()});
  const std::vector<std::string>& variables = sampler.variables();
  if (plan.recording) sampler.record_to({*plan.recording, plan.force, 1.0});
  warn_of_dead_leases(source);
  Launcher launcher(source.settings);

  int status = 0;
  if (process) {
    follow(*process, launcher, sampler);
  } else {
    status = run_repeatedly(program, plan.command, variables, plan.repeats, launcher, sampler);
  }
  const Summary summary = sampler.finish();
  if (std::ranges::any_of(results, &ResultFile::may_block)) launcher.give_signals_back();
  const bool is_whole = deliver(summary, results) && !sampler.has_lost_the_recording();
  launcher.die_of_ctrl_c(status);
  return status != 0 || is_whole ? status : static_cast<int>(Failure::failed);
}

}  // namespace gwatt::app
