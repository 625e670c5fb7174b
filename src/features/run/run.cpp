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
#include "lib/text/quantities.hpp"
#include "lib/text/unicode.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_command_bytes = 16384;

// Reading the command line can block for good if the process is stuck in the driver.
std::string describe(const ProcessStat& process) {
  const auto line = std::make_shared<std::pair<std::atomic<bool>, Value>>();
  os::BlockingCallPool pool;
  pool.post([line, process] {
    line->second = read_command(SystemRoot(), process.pid, process.short_name);
    line->first = true;
  });
  pool.wait(os::Clock::now() + 200ms);
  return line->first ? line->second.text_or("") : process.short_name;
}

void follow_process(const ProcessStat& process, std::optional<double> max_seconds,
                    Launcher& launcher, RunSampler& sampler) {
  sampler.note_start(describe(process));
  const os::Instant end =
      max_seconds ? os::Clock::now() + os::from_seconds(*max_seconds) : os::Instant::max();
  if (isatty(STDERR_FILENO) != 0) {
    warn("measuring process " + std::to_string(process.pid) +
         (max_seconds ? " for " + text::duration(*max_seconds) : " until it ends") +
         ", or until Ctrl+C");
  }
  Reason why_no_status = Reason::pending;
  for (os::Duration left{}; (left = end - os::Clock::now()) > 0s &&
                            !launcher.stop_signal(std::min<os::Duration>(left, 50ms));) {
    const std::optional<ProcessStat> now = read_stat(process.pid);
    if (now && !now->ended && now->start_ticks == process.start_ticks) continue;
    why_no_status = Reason::unsupported;
    break;
  }
  sampler.note_exit({0, why_no_status, why_no_status}, 0);
}

// A run that fails, or a signal to stop, ends the repeats.
int run_repeatedly(const std::string& program, const std::vector<std::string>& words,
                   std::size_t repeats, Launcher& launcher, RunSampler& sampler) {
  const std::string line(text::utf8_prefix(command_line(words), max_command_bytes));
  for (std::size_t done = 1;; ++done) {
    sampler.note_start(line);
    const Launcher::ExitStatus exit_status = launcher.run(program, words, sampler.variables());
    sampler.note_exit({0, exit_status.status,
                       exit_status.signal != 0 ? os::signal_name(exit_status.signal) : Value()},
                      exit_status.peak_ram_mib);
    if (exit_status.status != 0 || done == repeats) return exit_status.status;
    if (const auto signal = launcher.stop_signal()) return 128 + *signal;
  }
}

// Returns false if a file could not be written. The command's own status takes precedence over
// that.
bool write_results(const Summary& summary, const std::vector<ResultFile>& results) {
  // The files come first, so that a terminal that has hung up or stopped cannot cost them.
  std::vector<Error> failures;
  for (const ResultFile& result : results) {
    try {
      result.write(summary);
    } catch (const Error& error) {
      failures.push_back(error);
    }
  }
  os::write_all(STDERR_FILENO, "\n" + summary_text(summary, detect_display(STDERR_FILENO)));
  for (const Error& failure : failures) warn_of(failure);
  return failures.empty();
}

}  // namespace

int measure_run(const SourceOptions& source, const RunPlan& plan,
                const std::shared_ptr<RunController>& controller) {
  const std::optional<ProcessStat>& process = plan.process;
  const std::string program = process ? "" : find_program(plan.command.front());
  std::vector<ResultFile> results;
  using enum ResultFile::Format;
  if (plan.summary) results.emplace_back(*plan.summary, json, plan.force);
  if (plan.html) results.emplace_back(*plan.html, page, plan.force);

  const std::optional<SudoCaller> caller = controller ? SudoCaller::find() : std::nullopt;
  std::unique_ptr<CommandMonitor> watch;
  with_euid_of(process ? std::nullopt : caller, [&] {
    watch = process ? std::make_unique<CommandMonitor>(process->pid, plan.progress)
                    : std::make_unique<CommandMonitor>(program, plan.command, plan.progress);
  });
  RunSampler sampler(source, std::move(watch), {plan.recording.has_value(), {}, controller});
  if (plan.recording) sampler.record_to({*plan.recording, plan.force, controller ? 0.5 : 1.0});
  warn_of_abandoned_leases(source);
  Launcher launcher(source.settings, caller);

  int status = 0;
  if (process) {
    follow_process(*process, plan.max_seconds, launcher, sampler);
  } else {
    status = run_repeatedly(program, plan.command, plan.repeats, launcher, sampler);
  }
  const bool is_undone = !controller || controller->stop();
  Summary summary = sampler.finish();
  summary.rates = plan.rates;
  if (std::ranges::any_of(results, &ResultFile::may_block)) launcher.restore_signal_mask();
  const bool is_written = write_results(summary, results) && !sampler.recording_failed();
  launcher.reraise_ctrl_c(status);
  return status != 0 || (is_written && is_undone) ? status : static_cast<int>(Failure::failed);
}

}  // namespace gwatt::app
