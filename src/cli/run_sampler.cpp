#include "cli/run_sampler.hpp"

#include <unistd.h>

#include <mutex>

#include "analysis/privacy.hpp"
#include "analysis/summarizer.hpp"
#include "cli/recording_queue.hpp"
#include "lib/energy/sample_pacer.hpp"
#include "lib/monitor/demo_job.hpp"
#include "lib/os/background.hpp"
#include "lib/os/file.hpp"
#include "lib/os/steady_condition.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/sources/system_root.hpp"
#include "lib/text/command_name.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;
using energy::SamplePacer;
using os::Clock;

// A counter needs no samples between the ticks, unless there are sections' edges to place.
constexpr os::Duration tick_interval = 1s;
constexpr os::Duration section_interval = 333ms;
// Ticks begin closer together, so that a short command's processes and memory are seen.
constexpr os::Duration first_tick_interval = 250ms;
// Reading the counters often tells when they begin and cease to move.
constexpr os::Duration count_interval = 50ms, tuning_count_interval = 10ms;
constexpr os::Duration longest_last_tick = 2s;
constexpr std::size_t most_events_a_tick = 20'000;

Query patient(Query query) {
  query.interval = SamplePacer::sample_timeout;
  return query;
}

bool has_a_sensor(const PowerSample& sample) {
  const auto is_read = [](const PowerReading& part) {
    return part.power.present() || part.energy.present();
  };
  return !sample.gpus.empty() || std::ranges::any_of(sample.host, is_read);
}

// A Python that has replaced its command line, as with setproctitle.
bool shows_title_for_script(const Process& process) {
  const std::string title = process[ProcessField::command].text_or("python");
  if (text::contains(title, "python") || text::names_script(title)) return false;
  const std::string program = os::read_link(proc_directory(pid_of(process)) + "/exe").value_or("");
  return base_name(program).starts_with("python");
}

}  // namespace

struct RunSampler::Shared {
  Shared(const SourceOptions& source, std::unique_ptr<CommandWatch> command, const Options& options)
      : tick_query(options.reads_every_field ? Query::everything() : analysis::Summarizer::query()),
        feed(std::make_unique<Feed>(source, tick_query)),
        is_tuning(!options.tuned_gpus.empty()),
        watch(std::move(command)),
        summarizer({.range = {}, .interval = {}, .expected_gpus = options.tuned_gpus}),
        count_ration(is_tuning ? 25 : 400) {
    start.was_running = watch->was_running();
    start.gpus_are_named = source.gpus.has_value();
    if (start.gpus_are_named) return;
    if (!start.was_running) start.visible = feed->usable_gpus();
    if (!has_simulated_processes(source.settings)) return;
    demo_job.emplace()[ProcessField::pid] = getpid();
    (*demo_job)[ProcessField::user] = read_user_name(getuid());
  }

  // Times count from here on the monotonic clock, so a step of the wall clock changes nothing.
  const os::Instant origin = Clock::now();
  const double unix_origin = os::unix_time();

  // The thread's alone, once that runs.
  Query tick_query;
  std::unique_ptr<Feed> feed;
  const bool is_tuning;

  std::mutex mutex;
  os::SteadyCondition changed;
  std::unique_ptr<CommandWatch> watch;  ///< Null once the summary has been taken.
  analysis::Summarizer summarizer;
  std::optional<RecordingQueue> recording;
  SamplePacer pace{tick_interval};
  os::DutyCycleLimiter count_ration;
  Snapshot pending;  ///< Its events are those for the next tick.
  os::Instant started_at, exited_at, ticked_at, ticked_before, counted_at;
  std::optional<os::Instant> last_tick_due;
  CommandStart start;
  std::optional<Process> demo_job;
  bool has_sensors = false;
  bool is_done = false;
  std::string recording_failure;

  [[nodiscard]] double time_of(os::Instant instant) const {
    return std::round((unix_origin + os::to_seconds(instant - origin)) * 1e6) / 1e6;
  }

  void note_sample(Snapshot& snapshot, os::Instant taken_at, bool is_tick) {
    snapshot.time = time_of(taken_at);
    PowerSample sample = energy::power_sample_of(snapshot, time_of(taken_at));
    pace.note_sample(sample, taken_at);
    has_sensors = has_a_sensor(sample);
    if (has_sensors && !is_tick) pending.run_events.emplace_back(std::move(sample));
    for (XidEvent event : snapshot.events) {
      event.time = time_of(taken_at);
      pending.events.push_back(event);
    }
    note_sections();
  }

  void note_sections() {
    for (auto& [time, name, begins] : watch->take_section_edges()) {
      pace.set_interval(section_interval);
      pending.run_events.emplace_back(SectionEdge{time_of(time), std::move(name), begins});
    }
  }

  void note_counts(os::Instant now) {
    std::vector<CounterGrowth> growth;
    count_ration.run_cpu_bound([&] { growth = watch->take_growth(); });
    const os::Instant since = std::exchange(counted_at, now);
    if (growth.empty() || started_at == os::Instant()) return;
    pending.run_events.emplace_back(Counts{time_of(now), time_of(since), std::move(growth)});
  }

  Progress& note_progress(os::Instant now) {
    auto& progress = std::get<Progress>(pending.run_events.emplace_back(watch->progress()));
    progress.time = time_of(now);
    return progress;
  }

  JobPids identify(std::vector<Gpu>& gpus) {
    JobPids job =
        demo_job ? assign_demo_gpus(gpus, start.visible, *demo_job) : watch->identify(gpus);
    analysis::shorten_others_commands(gpus, job);
    for (Gpu& gpu : gpus) {
      for (Process& process : gpu.processes.items) {
        if (text::names_script(start.command) && job.is_own(pid_of(process)) &&
            shows_title_for_script(process)) {
          process[ProcessField::command] = start.command;
        }
      }
    }
    return job;
  }

  [[nodiscard]] os::Instant next_count() const {
    return std::max(counted_at + (is_tuning ? tuning_count_interval : count_interval),
                    count_ration.next());
  }

  void add_tick(Snapshot tick) {
    tick.events = std::exchange(pending.events, {});
    tick.run_events = std::exchange(pending.run_events, {});
    if (tick.gpus.empty() && tick.notices.empty()) tick.notices = tick.hints;
    std::ranges::move(std::exchange(pending.notices, {}), back_inserter(tick.notices));
    std::ranges::move(watch->problems(), back_inserter(tick.notices));
    if (recording) recording->add(tick);
    summarizer.add(std::move(tick));
  }

  // A failure, as when no probe can be started, is a gap in the readings.
  [[nodiscard]] Snapshot read(bool is_tick) const {
    try {
      return feed->sample(patient(is_tick ? tick_query : energy::power_query()));
    } catch (const std::exception& error) {
      Snapshot nothing;
      nothing.notices.emplace_back(error.what());
      return nothing;
    }
  }

  [[nodiscard]] os::Instant next_tick() const {
    if (is_tuning) return ticked_at + first_tick_interval;
    return ticked_at + std::clamp(ticked_at - started_at, first_tick_interval, tick_interval);
  }

  // It never changes, and is one of the driver's slow calls.
  void stop_asking_for_known(const Snapshot& tick) {
    const auto is_pending = [](const Gpu& gpu) {
      return gpu[GpuField::gpu_clock_max].reason() > Reason::no_permission;
    };
    if (!recording && std::ranges::none_of(tick.gpus, is_pending))
      tick_query.gpu_fields.remove(GpuField::gpu_clock_max);
  }

  void run() {
    std::unique_lock lock(mutex);
    for (bool is_last = false; !is_last && watch;) {
      const os::Instant due =
          std::min({pace.next(), next_tick(), last_tick_due.value_or(os::Instant::max())});
      const os::Instant now = Clock::now();
      if (now >= next_count()) note_counts(now);
      if (now < due) {
        changed.wait_until(lock, std::min(due, next_count()));
        continue;
      }
      is_last = last_tick_due && now >= *last_tick_due;
      const bool is_tick =
          is_last || now >= next_tick() - 20ms || pending.run_events.size() > most_events_a_tick;
      lock.unlock();
      Snapshot snapshot = read(is_tick);
      lock.lock();
      if (!watch) break;
      note_sample(snapshot, now, is_tick);
      if (!is_tick) continue;
      ticked_before = std::exchange(ticked_at, now);
      stop_asking_for_known(snapshot);
      Progress& progress = note_progress(Clock::now());
      progress.job = identify(snapshot.gpus);
      add_tick(std::move(snapshot));
    }
    lock.unlock();
    feed.reset();
    lock.lock();
    is_done = true;
    changed.notify_all();
  }
};

RunSampler::RunSampler(const SourceOptions& source, std::unique_ptr<CommandWatch> watch,
                       const Options& options)
    : shared_(std::make_shared<Shared>(source, std::move(watch), options)) {
  // This reading waits for the driver to start, however long that takes, and may throw. The first
  // tick does neither, since it must be from just before the command.
  variables_ = shared_->watch->variables(shared_->feed->sample(shared_->tick_query).gpus);
}

// A thread that is stuck keeps the rest, but the job's files must go.
RunSampler::~RunSampler() {
  const std::lock_guard lock(shared_->mutex);
  shared_->watch.reset();
  shared_->changed.notify_all();
}

void RunSampler::record_to(RecordingFile file) { shared_->recording.emplace(std::move(file)); }

void RunSampler::note_start(const std::string& command) {
  Shared& shared = *shared_;
  const std::lock_guard lock(shared.mutex);
  std::optional<Snapshot> first;
  if (shared.started_at == os::Instant()) {
    shared.ticked_at = Clock::now();
    first = shared.read(true);
    shared.note_sample(*first, shared.ticked_at, true);
    if (shared.demo_job) (*shared.demo_job)[ProcessField::command] = command;
    if (shared.start.was_running) shared.watch->progress();  // It finds the counters to start from.
  }
  const os::Instant now = Clock::now();
  shared.note_counts(now);
  shared.watch->forget_workers();
  Progress& progress = shared.note_progress(now);
  if (first) progress.job = shared.identify(first->gpus);
  shared.start.time = progress.time;
  shared.start.command = command;
  shared.pending.run_events.emplace_back(shared.start);
  shared.pace.note_edge(shared.started_at = now);
  shared.changed.notify_all();
  if (!first) return;
  shared.add_tick(std::move(*first));
  if (!os::run_in_background([kept = shared_] { kept->run(); })) {
    throw Error(Failure::failed, "cannot start a thread. Raise the limit (ulimit -u)");
  }
}

void RunSampler::note_exit(CommandExit exit, double peak_ram) {
  Shared& shared = *shared_;
  const std::lock_guard lock(shared.mutex);
  shared.pace.note_edge(shared.exited_at = Clock::now());
  // After a stop, the thread may have been the first to go on.
  const os::Instant seen =
      shared.exited_at - shared.ticked_at < 50ms ? shared.ticked_before : shared.ticked_at;
  if (const os::Duration unseen = shared.exited_at - std::max(seen, shared.started_at);
      unseen > 2 * tick_interval) {
    shared.pending.notices.push_back(
        "gwatt was stopped or held up, so the command may have ended up to " +
        text::duration(os::to_seconds(unseen)) + " earlier than this says");
  }
  shared.note_sections();
  shared.note_counts(shared.exited_at);
  Progress& progress = shared.note_progress(shared.exited_at);
  exit.time = progress.time;
  progress.ram_used = std::max(progress.ram_used.number().value_or(0), std::round(peak_ram));
  shared.pending.run_events.emplace_back(std::move(exit));
  shared.changed.notify_all();
}

analysis::Summary RunSampler::finish() {
  Shared& shared = *shared_;
  std::unique_lock lock(shared.mutex);
  shared.last_tick_due = shared.exited_at + (shared.has_sensors ? SamplePacer::settling_time : 0s);
  shared.changed.notify_all();
  if (!shared.changed.wait_for(lock, longest_last_tick, [&] { return shared.is_done; })) {
    Snapshot nothing;
    nothing.time = shared.time_of(Clock::now());
    nothing.notices.emplace_back("The readings end early: a sensor hangs");
    shared.add_tick(std::move(nothing));
  }
  shared.watch.reset();
  analysis::Summary summary = shared.summarizer.finish().value_or(analysis::Summary());
  if (shared.recording) shared.recording_failure = shared.recording->finish();
  if (!shared.recording_failure.empty())
    summary.notes.push_back("The recording ends early: " + shared.recording_failure);
  return summary;
}

bool RunSampler::has_lost_the_recording() const {
  const std::lock_guard lock(shared_->mutex);
  return !shared_->recording_failure.empty();
}

}  // namespace gwatt::cli
