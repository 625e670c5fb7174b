#include "features/run/run_sampler.hpp"

#include <unistd.h>

#include <mutex>

#include "features/record/recording_writer.hpp"
#include "features/record/writer_thread.hpp"
#include "features/report/summarizer.hpp"
#include "features/run/count_pacer.hpp"
#include "features/run/slurm_task.hpp"
#include "lib/energy/sample_pacer.hpp"
#include "lib/monitor/demo_job.hpp"
#include "lib/os/background.hpp"
#include "lib/os/duty_cycle_limiter.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/steady_condition.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/command_name.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/origins/machine_origin.hpp"
#include "pipeline/privacy.hpp"
#include "pipeline/sampler.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

using energy::SamplePacer;
using os::Clock;

// A counter needs no samples between the ticks, unless there are sections' edges to place.
constexpr os::Duration tick_interval = 1s;
constexpr os::Duration section_interval = 333ms;
// Ticks begin closer together, so that a short command's processes and memory are seen.
constexpr os::Duration first_tick_interval = 250ms;
constexpr os::Duration tuning_count_interval = 10ms;
constexpr os::Duration controlled_tick_interval = 500ms, controlled_count_interval = 25ms;
constexpr os::Duration last_tick_timeout = 2s;
constexpr std::size_t max_events_per_tick = 20'000;

// A failure, as when no probe can be started, is a gap in the readings rather than the run's end.
class NonThrowingOrigin : public MachineOrigin {
 public:
  using MachineOrigin::MachineOrigin;

  std::optional<Tick> next(const Query& query) override {
    try {
      return MachineOrigin::next(query);
    } catch (const std::exception& error) {
      Tick nothing;
      nothing.snapshot.notices.emplace_back(error.what());
      return nothing;
    }
  }
};

Query with_timeout(Query query) {
  query.interval = SamplePacer::sample_timeout;
  return query;
}

bool has_a_sensor(const PowerSample& sample) {
  const auto is_read = [](const PowerReading& part) {
    return part.power.present() || part.energy.present();
  };
  return !sample.gpus.empty() || std::ranges::any_of(sample.host, is_read);
}

// Returns whether this is a Python that has replaced its command line, as with setproctitle.
bool shows_title_for_script(const Process& process) {
  const std::string title = process[ProcessField::command].text_or("python");
  if (text::contains(title, "python") || text::names_script(title)) return false;
  const std::string program = os::read_link(proc_directory(pid_of(process)) + "/exe").value_or("");
  return base_name(program).starts_with("python");
}

}  // namespace

// The sampler's schedule and its sink. Between two ticks it takes power samples and counts.
struct RunSampler::Shared : Schedule, Sink {
  Shared(const SourceOptions& source, std::unique_ptr<CommandMonitor> command,
         const Options& options)
      : tick_query(with_timeout(options.reads_every_field
                                    ? Query::everything().with_cores_and_engines()
                                    : Summarizer::query())),
        is_tuning(!options.tuned_gpus.empty()),
        controller(options.controller),
        watch(std::move(command)),
        summarizer({.expected_gpus = options.tuned_gpus}),
        count_limiter(is_tuning || controller ? 25 : 400) {
    auto origin = std::make_unique<NonThrowingOrigin>(source, warn);
    start.was_running = watch->was_running();
    const SlurmTask task = start.was_running ? SlurmTask() : SlurmTask::from_environment();
    const bool names_some = source.gpus && source.gpus != "visible";
    start.sharers =
        task.sharers((names_some ? source.gpus : os::get_env("CUDA_VISIBLE_DEVICES")).value_or(""));
    // Tasks that name the same GPUs cannot each count them whole.
    start.gpus_are_named = source.gpus && task.tasks_here == 1;
    if (!source.gpus && !start.was_running) start.visible = origin->usable_gpus();
    if (!start.gpus_are_named && has_simulated_processes(source.settings)) {
      demo_job.emplace()[ProcessField::pid] = getpid();
      (*demo_job)[ProcessField::user] = read_user_name(getuid());
    }
    // This reading waits for the driver to start, however long that takes, and may throw. The first
    // tick does neither, since it must be from just before the command.
    Query complete = tick_query;
    complete.interval.reset();
    variables = collect_from_sources(watch->sources(), &CounterSource::variables,
                                     origin->sample(complete).gpus);
    if (!start.was_running) watch->follow_slurm_tasks(variables);
    sampler =
        std::make_unique<Sampler>(std::move(origin), Sampler::Options{{tick_query, tick_interval}});
    clock = sampler->clock();
  }

  // Once the sampling thread runs, only it uses these three.
  Query tick_query;
  std::unique_ptr<Sampler> sampler;
  bool is_tick = true;  ///< If false, the current reading is a power sample between ticks.

  const bool is_tuning;
  const std::shared_ptr<RunController> controller;
  LiveClock clock;
  std::vector<std::string> variables;

  std::mutex mutex;
  os::SteadyCondition changed;
  std::unique_ptr<CommandMonitor> watch;  ///< It is null after `finish`.
  Summarizer summarizer;
  Normalizer normalizer{{}, summarizer};  ///< The summary then equals its recording's.
  std::optional<WriterThread> recording;
  SamplePacer pacer{tick_interval};
  CountPacer count_pacer;
  os::DutyCycleLimiter count_limiter;
  Tick pending;  ///< Its events are those for the next tick.
  os::Instant read_at, started_at, exited_at, ticked_at, ticked_before, counted_at;
  std::optional<os::Instant> last_tick_due;
  CommandStart start;
  std::optional<Process> demo_job;
  bool has_sensors = false;
  bool is_last = false, has_ended = false;

  void note_sample(Tick& tick) {
    tick.snapshot.time = tick.time;
    PowerSample sample = energy::power_sample_of(tick.snapshot, tick.time);
    pacer.note_sample(sample, read_at);
    has_sensors = has_a_sensor(sample);
    if (has_sensors && !is_tick) pending.run_events.emplace_back(std::move(sample));
    for (XidEvent event : tick.snapshot.events) {
      event.time = tick.time;
      pending.snapshot.events.push_back(event);
    }
    note_sections(false);
  }

  // A trainer's edges are few and are read with the counters, so each gets samples of its own.
  void note_sections(bool are_of_trainer) {
    for (const auto& source : watch->sources()) {
      if (source->has_trainer_sections() != are_of_trainer) continue;
      for (auto& [time, name, begins] : source->take_section_edges()) {
        if (are_of_trainer) {
          pacer.note_edge(time);
        } else {
          pacer.set_interval(section_interval);
          count_pacer.note_section();
        }
        pending.run_events.emplace_back(SectionEdge{clock.time_of(time), std::move(name), begins});
      }
    }
  }

  void note_counts(os::Instant now) {
    std::vector<JobCounters> readings;
    count_limiter.run_cpu_bound([&] { readings = watch->take_increments(); });
    const os::Instant before = std::exchange(counted_at, now);
    if (started_at == os::Instant()) return;
    for (JobCounters& reading : readings) {
      const auto [from, to] = reading.growth_period.value_or(std::pair(before, now));
      const os::Instant since = std::min(std::max(from, started_at), now);
      count_pacer.note_growth(now);
      pending.run_events.emplace_back(CounterDeltas{clock.time_of(std::clamp(to, since, now)),
                                                    clock.time_of(since),
                                                    std::move(reading.growth)});
    }
    note_sections(true);
  }

  Progress& note_progress(os::Instant now) {
    auto& progress = std::get<Progress>(pending.run_events.emplace_back(watch->progress()));
    progress.time = clock.time_of(now);
    return progress;
  }

  JobPids identify(std::vector<Gpu>& gpus) {
    JobPids job =
        demo_job ? assign_demo_gpus(gpus, start.visible, *demo_job) : watch->identify(gpus);
    shorten_others_commands(gpus, job);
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
    const os::Duration interval = is_tuning    ? tuning_count_interval
                                  : controller ? controlled_count_interval
                                               : count_pacer.interval(counted_at);
    return std::max(counted_at + interval, count_limiter.next());
  }

  void add_tick(Snapshot snapshot) {
    snapshot.events = std::exchange(pending.snapshot.events, {});
    if (snapshot.gpus.empty() && snapshot.notices.empty()) snapshot.notices = snapshot.hints;
    append_all(snapshot.notices, std::exchange(pending.snapshot.notices, {}));
    append_all(snapshot.notices, collect_from_sources(watch->sources(), &CounterSource::problems));
    append_all(snapshot.notices, watch->take_notices());
    Tick tick{std::move(snapshot), std::exchange(pending.run_events, {})};
    if (controller) {
      controller->add(tick);
      append_all(tick.run_events, controller->take_events());
    }
    if (recording) recording->add(tick);
    normalizer.add(std::move(tick));
  }

  [[nodiscard]] os::Instant next_tick() const {
    if (is_tuning) return ticked_at + first_tick_interval;
    return ticked_at + std::clamp(ticked_at - started_at, first_tick_interval,
                                  controller ? controlled_tick_interval : tick_interval);
  }

  // The highest clock never changes, and reading it is one of the driver's slow calls.
  void drop_known_max_clock(const Snapshot& tick) {
    const auto is_pending = [](const Gpu& gpu) {
      return gpu[GpuField::gpu_clock_max].reason() > Reason::no_permission;
    };
    if (!recording && std::ranges::none_of(tick.gpus, is_pending))
      tick_query.gpu_fields.remove(GpuField::gpu_clock_max);
  }

  bool wait(ReadingPlan& plan) override {
    std::unique_lock lock(mutex);
    while (!is_last && watch) {
      read_at = Clock::now();
      if (read_at >= next_count()) note_counts(read_at);
      const os::Instant due =
          std::min({pacer.next(), next_tick(), last_tick_due.value_or(os::Instant::max())});
      if (read_at < due) {
        changed.wait_until(lock, std::min(due, next_count()));
        continue;
      }
      is_last = last_tick_due && read_at >= *last_tick_due;
      is_tick = is_last || read_at >= next_tick() - 20ms ||
                pending.run_events.size() > max_events_per_tick;
      plan.query = is_tick ? tick_query : with_timeout(energy::power_query());
      return true;
    }
    return false;
  }

  void add(Tick tick) override {
    const std::lock_guard lock(mutex);
    if (!watch) return;
    note_sample(tick);
    if (!is_tick) return;
    ticked_before = std::exchange(ticked_at, read_at);
    drop_known_max_clock(tick.snapshot);
    Progress& progress = note_progress(Clock::now());
    progress.job = identify(tick.snapshot.gpus);
    add_tick(std::move(tick.snapshot));
  }

  void run() {
    sampler->run(*this, *this);
    sampler.reset();
    const std::lock_guard lock(mutex);
    has_ended = true;
    changed.notify_all();
  }
};

RunSampler::RunSampler(const SourceOptions& source, std::unique_ptr<CommandMonitor> watch,
                       const Options& options)
    : shared_(std::make_shared<Shared>(source, std::move(watch), options)) {}

const std::vector<std::string>& RunSampler::variables() const { return shared_->variables; }

// A stuck thread keeps the shared state alive, but the job's files must be removed now.
RunSampler::~RunSampler() {
  const std::lock_guard lock(shared_->mutex);
  shared_->watch.reset();
  shared_->changed.notify_all();
}

void RunSampler::record_to(RecordingWriter writer) {
  shared_->recording.emplace(std::make_unique<RecordingWriter>(std::move(writer)),
                             WriterThread::Options{.stalled = "its file takes no more"});
}

void RunSampler::note_start(const std::string& command) {
  Shared& shared = *shared_;
  const std::lock_guard lock(shared.mutex);
  if (shared.start.was_running) shared.watch->progress();  // It finds the counters to start from.
  shared.watch->catch_up(false);
  std::optional<Tick> first;
  if (shared.started_at == os::Instant()) {
    shared.ticked_at = shared.read_at = Clock::now();
    shared.note_sample(first.emplace(shared.sampler->next().value_or(Tick())));
    if (shared.demo_job) (*shared.demo_job)[ProcessField::command] = command;
  }
  const os::Instant now = Clock::now();
  shared.note_counts(now);
  shared.watch->note_start();
  Progress& progress = shared.note_progress(now);
  if (first) progress.job = shared.identify(first->snapshot.gpus);
  shared.start.time = progress.time;
  shared.start.command = command;
  shared.pending.run_events.emplace_back(shared.start);
  shared.pacer.note_edge(shared.started_at = now);
  shared.count_pacer.note_start(now);
  shared.changed.notify_all();
  if (!first) return;
  if (shared.controller) shared.controller->start(shared.clock);
  shared.add_tick(std::move(first->snapshot));
  if (!os::run_in_background([kept = shared_] { kept->run(); })) {
    throw Error(Failure::failed, "cannot start a thread. Raise the limit (ulimit -u)");
  }
}

void RunSampler::note_exit(CommandExit exit, double peak_ram) {
  Shared& shared = *shared_;
  const std::lock_guard lock(shared.mutex);
  shared.pacer.note_edge(shared.exited_at = Clock::now());
  // If gwatt was stopped, the sampling thread may have resumed before this one.
  const os::Instant seen =
      shared.exited_at - shared.ticked_at < 50ms ? shared.ticked_before : shared.ticked_at;
  if (const os::Duration unseen = shared.exited_at - std::max(seen, shared.started_at);
      unseen > 2 * tick_interval) {
    shared.pending.snapshot.notices.push_back(
        "gwatt was stopped or held up, so the command may have ended up to " +
        text::duration(os::to_seconds(unseen)) + " earlier than this says");
  }
  shared.watch->catch_up(true);
  shared.note_counts(shared.exited_at);
  shared.note_sections(false);
  Progress& progress = shared.note_progress(shared.exited_at);
  exit.time = progress.time;
  progress.ram_used = std::max(progress.ram_used.number_or(0), std::round(peak_ram));
  shared.pending.run_events.emplace_back(std::move(exit));
  shared.changed.notify_all();
}

Summary RunSampler::finish() {
  Shared& shared = *shared_;
  std::unique_lock lock(shared.mutex);
  shared.last_tick_due = shared.exited_at + (shared.has_sensors ? SamplePacer::settling_time : 0s);
  shared.changed.notify_all();
  if (!shared.changed.wait_for(lock, last_tick_timeout, [&] { return shared.has_ended; })) {
    Snapshot nothing;
    nothing.time = shared.clock.time_of(Clock::now());
    nothing.notices.emplace_back("The readings end early: a sensor hangs");
    shared.add_tick(std::move(nothing));
  }
  shared.watch.reset();
  shared.normalizer.finish();
  Summary summary = shared.summarizer.finish().value_or(Summary());
  if (shared.recording) shared.recording->drain(os::Clock::now() + 5s);
  const std::string failure = shared.recording ? shared.recording->problem() : "";
  recording_failed_ = !failure.empty();
  if (recording_failed_) summary.notes.push_back("The recording ends early: " + failure);
  return summary;
}

}  // namespace gwatt::app
