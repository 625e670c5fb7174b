#include "lib/energy/meter.hpp"

#include <deque>
#include <mutex>

#include "lib/energy/attribution.hpp"
#include "lib/energy/job_tracker.hpp"
#include "lib/energy/pace.hpp"
#include "lib/energy/split.hpp"
#include "lib/model/error.hpp"
#include "lib/monitor/demo_job.hpp"
#include "lib/monitor/hidden_gpus.hpp"
#include "lib/os/background.hpp"
#include "lib/os/steady_condition.hpp"
#include "lib/owners/job_processes.hpp"

namespace gwatt::energy {
namespace {

using namespace std::chrono_literals;
using os::Clock;

constexpr os::Duration longest_wait = 1s;
// Between two readings of the GPUs' processes, and the same just after a window's edge.
constexpr os::Duration listing_interval = 250ms, listing_interval_at_edge = 50ms;
constexpr os::Duration context = std::chrono::seconds(static_cast<int>(context_seconds));

double seconds_of(os::Instant instant) { return os::to_seconds(instant.time_since_epoch()); }

}  // namespace

struct Meter::Window {
  os::Instant begun;
  std::optional<os::Instant> ended;
  std::optional<Edge> first_edge;
  std::optional<Measurement> result;
};

struct Meter::Shared {
  Shared(const Settings& settings, const Subject& subject)
      : monitor(std::in_place, settings, nullptr, Monitor::FindOwners::no),
        processes(subject.root, subject.neighbours) {
    const std::optional<Selection>& selection = subject.named ? subject.named : subject.visible;
    scope.is_whole = subject.named.has_value();
    if (!scope.is_whole && has_made_up_processes(settings))
      demo_job.emplace()[ProcessField::pid] = subject.root;
    if (selection) select(*monitor, *selection);
  }

  // The thread's alone, once that runs.
  std::optional<Monitor> monitor;
  JobProcesses processes;
  std::optional<Process> demo_job;
  std::optional<std::vector<int>> gpus;
  std::size_t gpus_present = 0;

  std::vector<std::string> notices;

  std::mutex mutex;
  os::SteadyCondition work_came;
  os::SteadyCondition sample_came;
  Ledger ledger;
  JobTracker tracker;
  JobScope scope;
  Pace pace{100ms};
  /// Each is in the order of its times. A window that nobody holds any more costs nothing.
  std::deque<std::weak_ptr<Window>> begun, ended;
  std::size_t open_windows = 0;
  os::Instant needed_until;
  os::Instant sampled_at, listed_at, edge_at;
  bool is_asleep = false;
  bool must_stop = false;

  void select(Monitor& machine, const Selection& selection) {
    const Snapshot present = machine.sample(selection.query());
    gpus_present = present.gpus.size();
    gpus = scope.is_whole ? machine.resolve(selection, present)
                          : machine.usable_gpus(selection, present);
    if (scope.is_whole && gpus) notices = notes_on_hidden_gpus(machine, *gpus);
  }

  JobPids identify(std::vector<Gpu>& listed) {
    return demo_job ? give_demo_gpus(listed, gpus, *demo_job) : processes.identify(listed);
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
    if (!is_first) query.interval = Pace::patience;
    lock.unlock();
    os::Instant now = Clock::now();
    std::optional<Snapshot> snapshot;
    try {
      if (monitor) snapshot = monitor->sample(query);
    } catch (const std::exception&) {  // Later it is a gap, as when no process can be started.
      if (is_first) throw;
    }
    if (is_first) now = Clock::now();  // Most of its time went on starting the driver.
    JobPids job = snapshot && lists ? identify(snapshot->gpus) : JobPids();
    lock.lock();
    const PowerSample sample = power_sample_of(snapshot.value_or(Snapshot()), seconds_of(now));
    if (snapshot && describes) ledger.describe(*snapshot);
    ledger.add(sample);
    if (snapshot && lists) {
      listed_at = now;
      scope.has_one_gpu = std::max(gpus_present, snapshot->gpus.size()) == 1;
      tracker.narrow(job);
      tracker.add(snapshot->gpus, job, sample.time, true, ledger);
    }
    pace.note_sample(sample, sampled_at = now);
  }

  Measurement measure(const Window& window, os::Instant end) const {
    Account account;
    ledger.enter(account,
                 window.first_edge ? *window.first_edge : ledger.edge(seconds_of(window.begun)),
                 ledger.edge(seconds_of(end)));
    Measurement measurement = ledger.measure(account);
    attribute(measurement, find_job_gpus(measurement, scope));
    return measurement;
  }

  void settle_edges_before(os::Instant horizon) {
    for (; !begun.empty(); begun.pop_front()) {
      const std::shared_ptr<Window> window = begun.front().lock();
      if (!window || window->result) continue;
      if (window->begun > horizon) break;
      window->first_edge = ledger.edge(seconds_of(window->begun));
    }
    for (; !ended.empty(); ended.pop_front()) {
      const std::shared_ptr<Window> window = ended.front().lock();
      if (!window || window->result || !window->ended) continue;
      if (*window->ended > horizon) break;
      window->result = measure(*window, *window->ended);
    }
    ledger.forget_before(seconds_of(horizon));
  }

  void run() {
    std::unique_lock lock(mutex);
    os::Instant described_at = Clock::now();
    while (!must_stop) {
      is_asleep = open_windows == 0 && sampled_at > needed_until;
      if (is_asleep) {
        work_came.wait(lock);
      } else if (Clock::now() < pace.next()) {
        work_came.wait_until(lock, pace.next());
      } else {
        const bool describes = Clock::now() > described_at + context;
        if (describes) described_at = Clock::now();
        take_sample(lock, describes);
        settle_edges_before(sampled_at - context);
        sample_came.notify_all();
      }
    }
    lock.unlock();
    monitor.reset();
    lock.lock();
    must_stop = false;
    sample_came.notify_all();
  }
};

Meter::Meter(const Settings& settings, const Subject& subject)
    : shared_(std::make_shared<Shared>(settings, subject)) {
  std::unique_lock lock(shared_->mutex);
  shared_->take_sample(lock, true, true);
  shared_->needed_until = shared_->sampled_at;
  if (!os::run_in_background([shared = shared_] { shared->run(); })) {
    throw Error(Failure::failed, "cannot start the meter's thread. Raise the limit (ulimit -u)");
  }
}

Meter::~Meter() {
  std::unique_lock lock(shared_->mutex);
  shared_->must_stop = true;
  shared_->work_came.notify_one();
  shared_->sample_came.wait_for(lock, longest_wait, [&] { return !shared_->must_stop; });
}

const std::vector<std::string>& Meter::notices() const { return shared_->notices; }

std::shared_ptr<Meter::Window> Meter::begin() {
  Shared& shared = *shared_;
  auto window = std::make_shared<Window>();
  std::unique_lock lock(shared.mutex);
  const os::Instant asked = Clock::now();
  ++shared.open_windows;
  shared.pace.note_edge(shared.edge_at = asked);
  shared.work_came.notify_one();
  if (shared.is_asleep) {
    shared.ledger.clear();
    shared.sample_came.wait_for(lock, longest_wait, [&] { return shared.sampled_at >= asked; });
  }
  window->begun = Clock::now();
  shared.begun.push_back(window);
  return window;
}

void Meter::end(const std::shared_ptr<Window>& window) {
  Shared& shared = *shared_;
  const std::lock_guard lock(shared.mutex);
  if (window->ended) return;
  const os::Instant now = Clock::now();
  window->ended = now;
  --shared.open_windows;
  shared.needed_until = now + context;
  shared.ended.push_back(window);
  shared.pace.note_edge(shared.edge_at = now);
  shared.work_came.notify_one();
}

Measurement Meter::read(const std::shared_ptr<Window>& window) {
  Shared& shared = *shared_;
  std::unique_lock lock(shared.mutex);
  const std::optional<os::Instant> ended = window->ended;
  if (!ended) return shared.measure(*window, Clock::now());
  shared.sample_came.wait_until(lock, *ended + longest_wait,
                                [&] { return shared.sampled_at >= *ended + Pace::settling_time; });
  if (!window->result) window->result = shared.measure(*window, *ended);
  return window->result.value_or(Measurement());
}

}  // namespace gwatt::energy
