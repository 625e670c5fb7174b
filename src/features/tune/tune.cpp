#include "features/tune/tune.hpp"

#include <numeric>
#include <random>
#include <thread>

#include "features/report/result_file.hpp"
#include "features/run/launcher.hpp"
#include "features/run/run_sampler.hpp"
#include "features/tune/sweep_views.hpp"
#include "lib/energy/sample_pacer.hpp"
#include "lib/monitor/demo_job.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "render/cells.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

// On a terminal the progress is one line, which the command's own output pushes down.
void show_progress(std::size_t done, std::size_t all, os::Instant begun, const std::string& what) {
  const Display display = detect_display(STDERR_FILENO);
  const double share = static_cast<double>(done) / static_cast<double>(all);
  Line line = bar(100 * share, 20, Tone::accent, display);
  line.add(" run " + std::to_string(done + 1) + " of " + std::to_string(all) + ": " + what);
  if (done > 0) {
    const double left = os::to_seconds(os::Clock::now() - begun) * (1 / share - 1);
    line.add(", " + text::duration(std::ceil(left)) + " left", Tone::faint);
  }
  std::string shown = line.render(display);
  if (isatty(STDERR_FILENO) != 0) shown.replace(shown.size() - 1, 1, "\x1b[K\r");
  os::write_all(STDERR_FILENO, shown);
}

std::vector<int> indices_of(const control::Lease& lease) {
  return mapped(lease.devices(), &control::ControlledGpu::gpu);
}

class TrialRunner {
 public:
  TrialRunner(SourceOptions source, const TunePlan& plan, control::Lease& lease)
      : launcher(source.settings, SudoCaller::find()),
        source_(std::move(source)),
        plan_(plan),
        program_(find_program(plan.command.front())),
        lease_(lease) {
    // The command is on no GPU of --demo, so the tuned ones count whole.
    is_demo_ = has_simulated_processes(source_.settings);
    source_.gpus.reset();
    if (is_demo_) source_.gpus = text::join(mapped(indices_of(lease), text::format_number), ",");
    launcher.redirect_stdout_to_stderr();
  }

  /// Returns the exit status if the run failed, was interrupted or was on other GPUs. The trial is
  /// then unchanged, as it is for a run that does not count.
  std::optional<int> run(Sweep& sweep, Trial& trial, bool counts) {
    const bool is_reached = lease_.hold(trial.setting).empty();
    // The sensors lag, and still show the last setting.
    const os::Instant settled = os::Clock::now() + 2 * energy::SamplePacer::settling_time;
    std::unique_ptr<CommandMonitor> watch;
    with_euid_of(SudoCaller::find(), [&] {
      watch = std::make_unique<CommandMonitor>(program_, plan_.command, plan_.progress);
    });
    RunSampler sampler(source_, std::move(watch), {.tuned_gpus = indices_of(lease_)});
    std::this_thread::sleep_until(settled);
    if (const auto signal = launcher.stop_signal()) return 128 + *signal;
    sampler.note_start(sweep.command);
    const int status = launcher.run(program_, plan_.command, sampler.variables()).status;
    sampler.note_exit({0, status, {}}, 0);
    const Summary summary = sampler.finish();
    if (const auto signal = launcher.stop_signal()) return 128 + *signal;
    if (status != 0) {
      warn("the command failed with status " + std::to_string(status) + " at: " + trial.title());
      return status;
    }
    sweep.note_gpus(summary);
    if (is_demo_ && summary.mean_gpu_util().number() != 0.0) sweep.may_have_used_gpu = true;
    if (!sweep.gpus_used_instead.empty()) {
      warn(sweep.wrong_gpu_notice());
      return static_cast<int>(Failure::failed);
    }
    if (const auto losses = lease_.losses(); !losses.empty())
      throw Error(Failure::failed, losses.front());
    if (!sweep.may_have_used_gpu && !is_demo_ && !std::exchange(has_warned_, true))
      warn("warning: no process of the command was seen on " + sweep.title());
    if (!counts) return std::nullopt;
    sweep.add_run(trial, summary, plan_.part);
    if (is_demo_) trial.flags.erase("disturbed");  // The command stands in for the made-up job.
    if (!is_reached) trial.flags.emplace("not_reached");
    return std::nullopt;
  }

  Launcher launcher;

 private:
  SourceOptions source_;
  const TunePlan& plan_;
  std::string program_;
  control::Lease& lease_;
  bool is_demo_ = false;
  bool has_warned_ = false;
};

class SweepFiles {
 public:
  explicit SweepFiles(const TunePlan& plan) {
    check_distinct_outputs({plan.summary, plan.html});
    if (plan.summary) json_.emplace(*plan.summary, ResultFile::Format::json, plan.force);
    if (plan.html) page_.emplace(*plan.html, ResultFile::Format::page, plan.force);
  }

  /// Plain files are also written after each run, so that not even SIGKILL loses one. A failure is
  /// reported, and stops neither the other file nor the sweep.
  bool write(const Sweep& sweep, bool is_last) {
    bool is_written = true;
    const auto write_to = [&](const std::optional<ResultFile>& file, const auto& content) {
      try {
        if (file && (is_last || !file->may_block())) file->write(content(sweep));
      } catch (const Error& error) {
        if (reported_.insert(error.what()).second) warn_of(error);
        is_written = false;
      }
    };
    write_to(json_, [](const Sweep& all) { return sweep_json(all) + "\n"; });
    write_to(page_, sweep_page);
    return is_written;
  }

 private:
  std::set<std::string> reported_;
  std::optional<ResultFile> json_, page_;
};

// Runs the warm-ups and the rounds. Each function returns the status that ends the sweep early.
class SweepRunner {
 public:
  SweepRunner(Sweep& sweep, TrialRunner& runner, SweepFiles& files, const TunePlan& plan)
      : sweep_(sweep), runner_(runner), files_(files), plan_(plan) {}

  std::optional<int> run(const std::vector<SearchAxis>& axes) {
    for (std::size_t done = 0; done < plan_.warm_ups; ++done) {
      Trial unused;
      show("warm-up");
      if (const auto status = runner_.run(sweep_, unused, false)) return status;
    }
    for (std::size_t round = 0; round < plan_.rounds; ++round) {
      if (const auto status = run_round(round == 0)) return status;
      if (const auto status = round == 0 ? search(axes) : std::nullopt) return status;
    }
    sweep_.is_complete = true;
    return std::nullopt;
  }

 private:
  void show(const std::string& what) {
    show_progress(runs_++, plan_.warm_ups + plan_.rounds * sweep_.trials.size(), begun_, what);
  }

  std::optional<int> run_trial(Trial& trial) {
    show(trial.title());
    const std::optional<int> status = runner_.run(sweep_, trial, true);
    if (!status) files_.write(sweep_, false);
    return status;
  }

  // Each round has every setting once, in a new order, so that drift and heat favour none. The
  // first begins with the default, without which an interrupted sweep would say nothing.
  std::optional<int> run_round(bool is_first) {
    std::vector<std::size_t> order(sweep_.trials.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin() + (is_first ? 1 : 0), order.end(), random_);
    for (const std::size_t position : order) {
      if (const auto status = run_trial(sweep_.trials.at(position))) return status;
    }
    return std::nullopt;
  }

  // The sweep's even steps are too wide to come near the bound, so the search adds some.
  std::optional<int> search(const std::vector<SearchAxis>& axes) {
    constexpr std::size_t max_added_for_one_axis = 3;
    for (std::size_t added = 0; added < max_added_for_one_axis * axes.size() * axes.size();
         ++added) {
      const Effects effects = sweep_.effects();
      const std::optional<Candidate> next = next_candidate(axes, effects, sweep_.max_slowdown);
      if (effects.empty() || !next || contains(sweep_.trials, next->setting, &Trial::setting))
        break;
      const auto place =
          std::find_if(sweep_.trials.begin() + 1, sweep_.trials.end(),
                       [&](const Trial& one) { return one.setting < next->setting; });
      Trial& trial = *sweep_.trials.emplace(place);
      trial.setting = next->setting;
      if (const auto status = run_trial(trial)) return status;
    }
    return std::nullopt;
  }

  Sweep& sweep_;
  TrialRunner& runner_;
  SweepFiles& files_;
  const TunePlan& plan_;
  std::mt19937 random_{std::random_device{}()};
  os::Instant begun_ = os::Clock::now();
  std::size_t runs_ = 0;
};

}  // namespace

int tune(const SourceOptions& source, const TunePlan& plan) {
  Sweep sweep{command_line(plan.command), false, false, plan.max_slowdown, {}};
  SweepFiles results(plan);
  find_program(plan.command.front());
  control::Lease lease(source.settings, live_selection(source));
  lease.set_override(plan.overrides);
  sweep.simulated = lease.devices().front().simulated;
  for (const int gpu : indices_of(lease)) sweep.gpus.insert(gpu);
  sweep.trials = plan_trials(plan.values, plan.steps.value_or(8), lease);
  const std::vector<SearchAxis> axes =
      plan.values.empty() && !plan.steps
          ? search_axes(lease.describe({}), lease.devices().front().id == "jetson")
          : std::vector<SearchAxis>();
  // A lack of permission, or another holder, shows now rather than after the first runs.
  lease.hold(sweep.trials.at(1).setting);
  for (const std::string& objection : lease.overridden()) warn("warning: " + objection);
  TrialRunner runner(source, plan, lease);

  int status = 0;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      warn_of(error);
      if (status == 0) status = static_cast<int>(error.failure());
    }
  };
  attempt([&] { status = SweepRunner(sweep, runner, results, plan).run(axes).value_or(0); });
  if (isatty(STDERR_FILENO) != 0) os::write_all(STDERR_FILENO, "\x1b[K");
  attempt([&] { lease.release(); });
  if (!sweep.trials.front().durations.empty()) {
    if (!results.write(sweep, true) && status == 0) status = static_cast<int>(Failure::failed);
    if (plan.summary != "-" && plan.html != "-") {
      status = print_result(
          plan.json ? sweep_json(sweep) + "\n" : sweep_text(sweep, detect_display()), status);
    }
  }
  runner.launcher.reraise_ctrl_c(status);
  return status;
}

}  // namespace gwatt::app
