#include "lib/energy/meter.hpp"

#include <mutex>

#include "lib/energy/attribution.hpp"
#include "lib/energy/job_tracker.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/energy/sample_pacer.hpp"
#include "lib/model/error.hpp"
#include "lib/monitor/demo_job.hpp"
#include "lib/monitor/hidden_gpus.hpp"
#include "lib/os/background.hpp"
#include "lib/os/steady_condition.hpp"
#include "lib/owners/job_processes.hpp"
#include "lib/sources/jetson/power_modes.hpp"

namespace gwatt::energy {
namespace {

using os::Clock;

constexpr os::Duration max_wait = 1s;
// Processes are listed at this interval, or at the shorter one just after a window's edge.
constexpr os::Duration listing_interval = 250ms, listing_interval_at_edge = 50ms;
constexpr os::Duration context = std::chrono::seconds(static_cast<int>(context_seconds));

double seconds_of(os::Instant instant) { return os::to_seconds(instant.time_since_epoch()); }

}  // namespace

struct EnergyMeter::MeterWindow {
  os::Instant begun;
  std::optional<os::Instant> ended;
  std::optional<WindowEdge> first_edge;
  std::optional<Measurement> result;
  Value power_mode;
};

struct EnergyMeter::MeterState {
  MeterState(const MonitorSettings& settings, const MeasuredJob& measured_job)
      : monitor(std::in_place, settings, nullptr, Monitor::FindOwners::no),
        processes(measured_job.root, measured_job.preexisting_pids),
        root(settings.sysroot) {
    const std::optional<GpuSelection>& selection =
        measured_job.named ? measured_job.named : measured_job.visible;
    scope.is_whole = measured_job.named.has_value();
    if (!scope.is_whole && has_simulated_processes(settings))
      demo_job.emplace()[ProcessField::pid] = measured_job.root;
    if (selection) select(*monitor, *selection);
  }

  // Once the thread runs, only it uses these members.
  std::optional<Monitor> monitor;
  JobProcesses processes;
  std::optional<Process> demo_job;
  std::optional<std::vector<int>> gpus;
  std::size_t gpus_present = 0;

  // These do not change after the first sample.
  std::vector<std::string> notices;
  SystemRoot root;
  bool has_power_modes = false;

  std::mutex mutex;
  os::SteadyCondition work_available;
  os::SteadyCondition sample_taken;
  SensorHistory history;
  JobTracker tracker;
  JobScope scope;
  SamplePacer pacer{100ms};
  /// Each queue is in order of time. The pointers are weak, so that an abandoned window costs
  /// nothing.
  std::deque<std::weak_ptr<MeterWindow>> begun, ended;
  std::size_t open_windows = 0;
  os::Instant needed_until;
  os::Instant sampled_at, listed_at, edge_at;
  bool is_asleep = false;
  bool must_stop = false;

  void select(Monitor& machine, const GpuSelection& selection) {
    const Snapshot present = machine.sample(selection.query());
    gpus_present = present.gpus.size();
    gpus = scope.is_whole ? machine.resolve(selection, present)
                          : machine.usable_gpus(selection, present);
    if (scope.is_whole && gpus) notices = notes_on_hidden_gpus(machine, *gpus);
  }

  JobPids identify(std::vector<Gpu>& listed) {
    return demo_job ? assign_demo_gpus(listed, gpus, *demo_job) : processes.identify(listed);
  }

  void take_sample(std::unique_lock<std::mutex>& lock, bool describes, bool is_first = false) {
    Query query = describes ? describing_query() : power_query();
    const bool lists =
        is_first || Clock::now() >= listed_at + (edge_at > listed_at ? listing_interval_at_edge
                                                                     : listing_interval);
    if (lists) {
      add_split_fields(query);
      query.gpu_fields.add({GpuField::vendor, GpuField::mem_scope});
    }
    query.gpus = gpus;
    if (is_first) query.host_fields.add(HostField::power_mode);
    if (!is_first) query.interval = SamplePacer::sample_timeout;
    lock.unlock();
    os::Instant now = Clock::now();
    std::optional<Snapshot> snapshot;
    try {
      if (monitor) snapshot = monitor->sample(query);
    } catch (const std::exception&) {
      // After the first sample a failure is only a gap, as when no process can be started.
      if (is_first) throw;
    }
    // Most of the first sample's time went into starting the driver.
    if (is_first) now = Clock::now();
    if (is_first && snapshot)
      has_power_modes = snapshot->host[HostField::power_mode] != Reason::unsupported;
    JobPids job = snapshot && lists ? identify(snapshot->gpus) : JobPids();
    lock.lock();
    const PowerSample sample = power_sample_of(snapshot.value_or(Snapshot()), seconds_of(now));
    if (snapshot && describes) history.describe(*snapshot);
    history.add(sample);
    if (snapshot && lists) {
      listed_at = now;
      scope.has_one_gpu = std::max(gpus_present, snapshot->gpus.size()) == 1;
      tracker.drop_unidentified(job);
      tracker.add(snapshot->gpus, job, sample.time, true, history);
    }
    pacer.note_sample(sample, sampled_at = now);
  }

  Measurement measure(const MeterWindow& window, os::Instant end) const {
    WindowAccumulator accumulator;
    history.add_window(
        accumulator,
        window.first_edge ? *window.first_edge : history.edge(seconds_of(window.begun)),
        history.edge(seconds_of(end)));
    Measurement measurement = history.measure(accumulator);
    attribute(measurement, find_job_gpus(measurement, scope));
    return measurement;
  }

  void finalize_edges_before(os::Instant horizon) {
    for (; !begun.empty(); begun.pop_front()) {
      const std::shared_ptr<MeterWindow> window = begun.front().lock();
      if (!window || window->result) continue;
      if (window->begun > horizon) break;
      window->first_edge = history.edge(seconds_of(window->begun));
    }
    for (; !ended.empty(); ended.pop_front()) {
      const std::shared_ptr<MeterWindow> window = ended.front().lock();
      if (!window || window->result || !window->ended) continue;
      if (*window->ended > horizon) break;
      window->result = measure(*window, *window->ended);
    }
    history.forget_before(seconds_of(horizon));
  }

  void run() {
    std::unique_lock lock(mutex);
    os::Instant described_at = Clock::now();
    while (!must_stop) {
      is_asleep = open_windows == 0 && sampled_at > needed_until;
      if (is_asleep) {
        work_available.wait(lock);
      } else if (Clock::now() < pacer.next()) {
        work_available.wait_until(lock, pacer.next());
      } else {
        const bool describes = Clock::now() > described_at + context;
        if (describes) described_at = Clock::now();
        take_sample(lock, describes);
        finalize_edges_before(sampled_at - context);
        sample_taken.notify_all();
      }
    }
    lock.unlock();
    monitor.reset();
    lock.lock();
    must_stop = false;
    sample_taken.notify_all();
  }
};

EnergyMeter::EnergyMeter(const MonitorSettings& settings, const MeasuredJob& measured_job)
    : state_(std::make_shared<MeterState>(settings, measured_job)) {
  std::unique_lock lock(state_->mutex);
  state_->take_sample(lock, true, true);
  state_->needed_until = state_->sampled_at;
  if (!os::run_in_background([state = state_] { state->run(); })) {
    throw Error(Failure::failed, "cannot start the meter's thread. Raise the limit (ulimit -u)");
  }
}

EnergyMeter::~EnergyMeter() {
  std::unique_lock lock(state_->mutex);
  state_->must_stop = true;
  state_->work_available.notify_one();
  state_->sample_taken.wait_for(lock, max_wait, [&] { return !state_->must_stop; });
}

const std::vector<std::string>& EnergyMeter::notices() const { return state_->notices; }

std::shared_ptr<EnergyMeter::MeterWindow> EnergyMeter::begin() {
  MeterState& state = *state_;
  auto window = std::make_shared<MeterWindow>();
  if (state.has_power_modes) window->power_mode = jetson::read_power_mode(state.root);
  std::unique_lock lock(state.mutex);
  const os::Instant asked = Clock::now();
  ++state.open_windows;
  state.pacer.note_edge(state.edge_at = asked);
  state.work_available.notify_one();
  if (state.is_asleep) {
    state.history.clear();
    state.sample_taken.wait_for(lock, max_wait, [&] { return state.sampled_at >= asked; });
  }
  window->begun = Clock::now();
  state.begun.push_back(window);
  return window;
}

void EnergyMeter::end(const std::shared_ptr<MeterWindow>& window) {
  MeterState& state = *state_;
  const std::lock_guard lock(state.mutex);
  if (window->ended) return;
  const os::Instant now = Clock::now();
  window->ended = now;
  --state.open_windows;
  state.needed_until = now + context;
  state.ended.push_back(window);
  state.pacer.note_edge(state.edge_at = now);
  state.work_available.notify_one();
}

const Value& EnergyMeter::power_mode_of(const MeterWindow& window) { return window.power_mode; }

Measurement EnergyMeter::read(const std::shared_ptr<MeterWindow>& window) {
  MeterState& state = *state_;
  std::unique_lock lock(state.mutex);
  const std::optional<os::Instant> ended = window->ended;
  if (!ended) return state.measure(*window, Clock::now());
  state.sample_taken.wait_until(lock, *ended + max_wait, [&] {
    return state.sampled_at >= *ended + SamplePacer::settling_time;
  });
  if (!window->result) window->result = state.measure(*window, *ended);
  return window->result.value_or(Measurement());
}

}  // namespace gwatt::energy
