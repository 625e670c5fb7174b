#include "energy/meter.hpp"

#include <deque>
#include <mutex>

#include "energy/ledger.hpp"
#include "energy/pace.hpp"
#include "model/error.hpp"
#include "monitor/monitor.hpp"
#include "os/background.hpp"
#include "os/steady_condition.hpp"

namespace gwatt::energy {
namespace {

using namespace std::chrono_literals;
using os::Clock;

constexpr os::Duration longest_wait = 1s;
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
  explicit Shared(const Settings& settings) : monitor(std::in_place, settings) {}

  std::optional<Monitor> monitor;  ///< The thread's alone, once that runs.
  std::optional<std::vector<int>> gpus;

  std::mutex mutex;
  os::SteadyCondition work_came;
  os::SteadyCondition sample_came;
  Ledger ledger;
  Pace pace{100ms};
  /// Each is in the order of its times. A window that nobody holds any more costs nothing.
  std::deque<std::weak_ptr<Window>> begun, ended;
  std::size_t open_windows = 0;
  os::Instant needed_until;
  os::Instant sampled_at;
  bool is_asleep = false;
  bool must_stop = false;

  void take_sample(std::unique_lock<std::mutex>& lock, bool describes, bool is_first = false) {
    Query query = describes ? describing_query() : power_query();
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
    lock.lock();
    const PowerSample sample = power_sample_of(snapshot.value_or(Snapshot()), seconds_of(now));
    if (snapshot && describes) ledger.describe(*snapshot);
    ledger.add(sample);
    pace.note_sample(sample, sampled_at = now);
  }

  Measurement measure(const Window& window, os::Instant end) const {
    Account account;
    ledger.enter(account,
                 window.first_edge ? *window.first_edge : ledger.edge(seconds_of(window.begun)),
                 ledger.edge(seconds_of(end)));
    return ledger.measure(account);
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

Meter::Meter(const Settings& settings, const std::optional<Selection>& selection)
    : shared_(std::make_shared<Shared>(settings)) {
  if (selection && shared_->monitor) {
    shared_->gpus =
        shared_->monitor->resolve(*selection, shared_->monitor->sample(selection->query()));
  }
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

std::shared_ptr<Meter::Window> Meter::begin() {
  Shared& shared = *shared_;
  auto window = std::make_shared<Window>();
  std::unique_lock lock(shared.mutex);
  const os::Instant asked = Clock::now();
  ++shared.open_windows;
  shared.pace.note_edge(asked);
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
  shared.pace.note_edge(now);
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
