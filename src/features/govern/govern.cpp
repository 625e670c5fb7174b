#include "features/govern/govern.hpp"

#include <mutex>

#include "features/govern/distributed_job.hpp"
#include "lib/os/background.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/steady_condition.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

constexpr os::Duration max_wait_for_tick = 2s, report_interval = 60s;
// A guard whose driver hangs is given up after 15 s, once for a setting and once for the release.
constexpr os::Duration max_wait_for_governor = 35s;
constexpr std::size_t max_waiting_ticks = 200;

// Gives the governor a thread of its own, so that a slow driver holds up no reading and no signal.
class GovernorThread : public RunController, public std::enable_shared_from_this<GovernorThread> {
 public:
  GovernorThread(SourceOptions source, GovernorOptions options)
      : source_(std::move(source)), options_(std::move(options)) {}

  void start(const LiveClock& clock) override {
    if (!os::run_in_background([self = shared_from_this(), clock] { self->run(clock); }))
      throw Error(Failure::failed, "cannot start a thread. Raise the limit (ulimit -u)");
  }

  void add(const Tick& tick) override {
    const std::lock_guard lock(mutex_);
    if (ticks_.size() < max_waiting_ticks && !should_stop_) ticks_.push_back(tick);
    changed_.notify_all();
  }

  std::vector<RunEvent> take_events() override {
    const std::lock_guard lock(mutex_);
    return std::exchange(events_, {});
  }

  bool stop() override {
    std::unique_lock lock(mutex_);
    should_stop_ = true;
    changed_.notify_all();
    if (changed_.wait_for(lock, max_wait_for_governor, [&] { return is_restored_.has_value(); }))
      return is_restored_ == true;
    warn("the governor does not answer. The settings go back as gwatt ends; see `gwatt clocks`");
    return false;
  }

 private:
  void run(const LiveClock& clock) {
    Governor governor(source_.settings, source_.gpus.has_value(), options_,
                      [&] { return clock.time_of(os::Clock::now()); });
    os::Instant report_due = os::Clock::now() + report_interval;
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait_for(lock, max_wait_for_tick, [&] { return should_stop_ || !ticks_.empty(); });
      if (should_stop_) break;
      const std::vector<Tick> ticks = std::exchange(ticks_, {});
      lock.unlock();
      governor.take(ticks);
      lock.lock();
      if (os::Clock::now() < report_due) continue;
      events_.emplace_back(governor.report());
      report_due = os::Clock::now() + report_interval;
    }
    lock.unlock();
    const bool is_restored = governor.finish();
    lock.lock();
    events_.emplace_back(governor.report());
    is_restored_ = is_restored;
    changed_.notify_all();
  }

  const SourceOptions source_;
  const GovernorOptions options_;
  std::mutex mutex_;
  os::SteadyCondition changed_;
  std::vector<Tick> ticks_;
  std::vector<RunEvent> events_;
  bool should_stop_ = false;
  std::optional<bool> is_restored_;
};

// Where the GPUs are known before the job starts, a refusal comes now rather than minutes later.
void check_known_gpus(const SourceOptions& source, bool overrides) {
  const std::optional<GpuSelection> named = live_selection(source);
  const std::vector<control::ControlledGpu> all = control::find_devices(source.settings, named);
  if (all.empty()) throw Error(Failure::absent, "there is no GPU to govern. `gwatt` tells why");
  if (!named && all.size() > 1) return;
  GovernedGpus(source.settings, named.value_or(GpuSelection(std::to_string(all.front().gpu))),
               overrides)
      .release();
}

}  // namespace

int govern(const SourceOptions& source, const RunPlan& plan, const GovernorOptions& options) {
  const VariableReader own = [](std::string_view name) {
    return os::get_env(std::string(name).c_str());
  };
  const std::string refusal =
      why_command_is_refused(plan.command, plan.process ? variables_of(plan.process->pid) : own);
  if (!refusal.empty()) throw Error(Failure::usage, refusal);
  check_known_gpus(source, options.overrides);
  return measure_run(source, plan, std::make_shared<GovernorThread>(source, options));
}

}  // namespace gwatt::app
