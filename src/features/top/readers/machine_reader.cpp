

#include "features/table/snapshot_table.hpp"
#include "features/top/readers/last_seen.hpp"
#include "features/top/readers/shared_state.hpp"
#include "lib/control/devices.hpp"
#include "lib/control/reservations.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/os/duty_cycle_limiter.hpp"
#include "pipeline/progress/counter_source.hpp"
#include "pipeline/sampler.hpp"

namespace gwatt::app {
namespace {

Query query_for(bool wants_every_field, const ReadingOptions& options) {
  using enum GpuField;
  Query query = Query::everything().with_allocations();
  if (!wants_every_field) {
    query.gpu_fields = table_query().gpu_fields;
    query.gpu_fields.add({fan_rpm, energy, gpu_clock, mem_clock, mem_util, tensor_activity, pci_tx,
                          pci_rx, xid_count});
    gwatt::energy::add_split_fields(query);
  }
  if (!options.reads_profiling_counters) query.leave_out_profiling_counters();
  return query;
}

// A source leaves a field that was not asked for as it was, and its old value would show as a
// fault.
void mark_unasked(Snapshot& snapshot, const Query& asked, const Query& widest) {
  for (Gpu& gpu : snapshot.gpus) {
    for (const GpuField field : all_fields<GpuField>()) {
      if (asked.gpu_fields.has(field)) continue;
      if (!widest.gpu_fields.has(field)) {
        gpu[field] = Reason::unsupported;
      } else if (gpu[field].reason() == Reason::stalled) {
        gpu[field] = Reason::pending;
      }
    }
    if (widest.mig_fields.has(MigField::sm_activity)) continue;
    for (MigInstance& instance : gpu.mig.items)
      instance[MigField::sm_activity] = Reason::unsupported;
  }
}

// The live machine's schedule and sink. It adds to each tick what is read less often than the
// sensors, because it costs more or changes seldom.
class MachineReader : public Schedule, public Sink {
 public:
  MachineReader(SharedState& state, const ReadingOptions& options)
      : state_(state),
        options_(options),
        sampler_(open_origin(options.source), {}),
        machine_(control::target_machine_of(options.source.settings)) {}

  void run() {
    sampler_.origin().warm_up(query_for(false, options_));
    sampler_.run(*this, *this);
  }

 private:
  bool wait(ReadingPlan& plan) override {
    std::unique_lock lock(state_.mutex);
    const auto interval = [&] { return os::from_seconds(state_.playback.interval); };
    const auto needs_more = [&] { return state_.wants_every_field && !had_every_field_; };
    plan.interval = {};
    const os::Instant previous = std::min(due_.value_or(read_at_), read_at_);
    // The user may change the interval meanwhile.
    for (os::Duration planned{}; due_ && !state_.should_stop && !needs_more();) {
      if (std::exchange(planned, interval()) != interval()) {
        due_ = os::next_tick(previous, interval(), os::Clock::now());
        state_.overdue_at = std::max(*due_, os::Clock::now()) + max_lateness;
        plan.interval = std::max(plan.interval, planned);
      }
      if (!state_.changed.wait_until(lock, *due_)) break;
    }
    read_at_ = os::Clock::now();
    if (!due_) due_ = read_at_;
    query_ = query_for(state_.wants_every_field, options_);
    // Fields that were not asked for so far are waited for.
    if (!needs_more()) query_.interval = interval();
    had_every_field_ = state_.wants_every_field;
    plan.query = query_;
    return !state_.should_stop;
  }

  void add(Tick tick) override {
    Snapshot& snapshot = tick.snapshot;
    mark_unasked(snapshot, query_, widest_query_);
    last_seen_.complete(snapshot);
    tick.counters = read_counters();
    if (read_at_ >= leases_due_) read_leases_and_reservations(snapshot);
    std::vector<std::string> notices = snapshot.notices;
    if (snapshot.gpus.empty()) notices = {sampler_.origin().why_no_gpu(snapshot)};
    append_all(notices, lease_notices_);
    append_all(notices, collect_from_sources(counter_sources_, &CounterSource::problems));
    const std::lock_guard lock(state_.mutex);
    if (!state_.present) return state_.show(std::move(tick), std::move(notices));
    state_.present->add(std::move(tick));
    state_.read_at = os::Clock::now();
  }

  std::optional<std::vector<JobCounters>> read_counters() {
    if (!counter_limiter_.is_due() || read_at_ < counters_due_) return std::nullopt;
    std::vector<JobCounters> jobs;
    counter_limiter_.run([&] { jobs = read_all_jobs(counter_sources_); });
    if (jobs.empty()) counters_due_ = read_at_ + 1500ms;
    return jobs;
  }

  void read_leases_and_reservations(const Snapshot& snapshot) {
    leases_due_ = read_at_ + 5s;
    const auto devices = control::devices_in(options_.source.settings, snapshot);
    lease_notices_ = control::abandoned_lease_warnings(machine_, devices);
    const std::vector<std::string> live = control::live_lease_notices(machine_, devices);
    append_all(lease_notices_, live);
    if (!live.empty()) leases_due_ = read_at_;  // A governor's setting changes within seconds.
    std::map<std::string, std::string> holders;
    for (const auto& [name, holder] : control::reserved_gpus(snapshot.simulated))
      holders[name] = holder.describe();
    const std::lock_guard lock(state_.mutex);
    (state_.present ? *state_.present : state_.history).reservations = std::move(holders);
  }

  SharedState& state_;
  const ReadingOptions& options_;
  Sampler sampler_;
  control::TargetMachine machine_;
  Query query_, widest_query_ = query_for(true, options_);
  bool had_every_field_ = false;
  std::optional<os::Instant> due_;
  os::Instant read_at_, counters_due_, leases_due_;
  CounterSources counter_sources_ = counter_sources({});
  os::DutyCycleLimiter counter_limiter_{50};
  LastSeen last_seen_;
  std::vector<std::string> lease_notices_;
};

}  // namespace

void read_machine(SharedState& state, const ReadingOptions& options) {
  MachineReader(state, options).run();
}

}  // namespace gwatt::app
