#include "cli/screen/last_seen.hpp"
#include "cli/screen/programs.hpp"
#include "cli/screen/stage.hpp"
#include "lib/control/devices.hpp"
#include "lib/control/reservations.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/model/error.hpp"
#include "lib/os/duty_cycle_limiter.hpp"
#include "views/table.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;

constexpr os::Duration lateness = 3s;

Query query_for(bool wants_every_field, const ReadingOptions& options) {
  using enum GpuField;
  Query query = Query::everything();
  if (!wants_every_field) {
    query.gpu_fields = views::table_query().gpu_fields;
    query.gpu_fields.add(
        {fan_rpm, energy, gpu_clock, mem_clock, tensor_activity, pci_tx, pci_rx, xid_count});
    gwatt::energy::add_split_fields(query);
  }
  if (!options.reads_profiling_counters) query.leave_out_profiling_counters();
  return query;
}

// A source leaves such a field as it was, which would read as a fault.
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

// What a reading has beside the quick sensors, each read as often as its cost and its pace call
// for.
class Surroundings {
 public:
  explicit Surroundings(const MonitorSettings& settings)
      : settings_(settings), world_(control::target_machine_of(settings)) {}

  void add_to(Query& query) {
    if (os::Clock::now() < ecc_due_) return;
    query.gpu_fields.add(GpuField::ecc_uncorrected);
    ecc_due_ = os::Clock::now() + 30s;
  }

  void add_to(analysis::Reading& reading, std::vector<std::string>& notices) {
    last_seen_.complete(reading.snapshot);
    for (Gpu& gpu : reading.snapshot.gpus) {
      Value& errors = gpu[GpuField::ecc_uncorrected];
      Value& known = ecc_errors_[gpu.index()];
      if (errors.present()) known = errors;
      if (errors.reason() == Reason::pending && known.present()) errors = known;
    }
    const os::Instant now = os::Clock::now();
    if (program_ration_.is_due() && now >= search_due_) {
      program_ration_.run([&] { reading.programs = programs(); });
      if (reading.programs && reading.programs->empty()) search_due_ = now + 1500ms;
    }
    if (now >= slow_due_) {
      slow_due_ = now + 5s;
      dead_leases_ = control::abandoned_lease_warnings(
          world_, control::devices_in(settings_, reading.snapshot));
      reservations_.clear();
      for (const auto& [name, holder] : control::reserved_gpus(reading.snapshot.simulated)) {
        reservations_[name] = holder.describe();
      }
    }
    reading.reservations = reservations_;
    std::ranges::copy(dead_leases_, back_inserter(notices));
    if (!problem_.empty()) notices.push_back(problem_);
  }

 private:
  std::vector<analysis::ProgramReading> programs() {
    try {
      problem_.clear();
      return read_programs();
    } catch (const Error& error) {
      problem_ = std::string("No programs' counters: ") + error.what();
      return {};
    }
  }

  MonitorSettings settings_;
  control::TargetMachine world_;
  os::DutyCycleLimiter program_ration_{50};
  os::Instant search_due_, slow_due_, ecc_due_;
  LastSeen last_seen_;
  std::map<int, Value> ecc_errors_;
  std::vector<std::string> dead_leases_;
  std::map<std::string, std::string> reservations_;
  std::string problem_;
};

}  // namespace

void read_machine(Stage& stage, const ReadingOptions& options) {
  const Query widest = query_for(true, options);
  Query first = query_for(false, options);
  first.gpu_fields.add(GpuField::ecc_uncorrected);
  Feed feed(options.source, first, [](const std::string&) {});
  feed.warm_up();
  Surroundings surroundings(options.source.settings);
  os::Instant due = os::Clock::now();
  os::Instant gap_from = os::Instant::max();
  bool had_every_field = false;
  std::unique_lock lock(stage.mutex);
  const auto interval = [&] { return os::from_seconds(stage.playback.interval); };
  const auto needs_more = [&] { return stage.wants_every_field && !had_every_field; };
  while (!stage.should_stop) {
    Query query = query_for(stage.wants_every_field, options);
    // Fields that were not asked for so far are waited for.
    if (!needs_more()) query.interval = interval();
    had_every_field = stage.wants_every_field;
    surroundings.add_to(query);
    lock.unlock();

    const os::Instant taken = os::Clock::now();
    analysis::Reading reading{feed.sample(query), os::to_seconds(taken.time_since_epoch()),
                              taken > gap_from};
    gap_from = taken + lateness;
    mark_unasked(reading.snapshot, query, widest);
    std::vector<std::string> notices = reading.snapshot.notices;
    if (reading.snapshot.gpus.empty()) notices = {feed.why_no_gpu(reading.snapshot)};
    surroundings.add_to(reading, notices);

    lock.lock();
    stage.show(std::move(reading), std::move(notices));
    const os::Instant previous = std::min(due, taken);
    for (os::Duration planned{}; !stage.should_stop && !needs_more();) {
      if (std::exchange(planned, interval()) != interval()) {
        due = os::next_tick(previous, interval(), os::Clock::now());
        stage.overdue_at = std::max(due, os::Clock::now()) + lateness;
        gap_from = std::max(gap_from, taken + interval() * 3 / 2 + lateness);
      }
      if (!stage.changed.wait_until(lock, due)) break;
    }
  }
  lock.unlock();
}

}  // namespace gwatt::cli
