#include "features/report/summarizer.hpp"

#include "features/report/findings.hpp"
#include "features/report/job_findings.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/privacy.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_notes = 20;
constexpr std::size_t max_xid_kinds = 20;
// This is longer than the time between a run's ticks.
constexpr double min_seconds_between_recordings = 2;

template <class Event, class Events>
auto* last_of(Events& events) {
  decltype(std::get_if<Event>(events.data())) last = nullptr;
  for (auto& event : events)
    if (auto* const found = std::get_if<Event>(&event)) last = found;
  return last;
}

void clear_energy(energy::SensorEnergy& reading) {
  reading.energy = reading.energy_error = reading.energy_method = reading.partial_energy = {};
  reading.flags = {.throttled = reading.flags.throttled};
}

// Returns nothing if it is not known whether the job used the GPU.
std::optional<bool> was_used(const energy::UsageSums& use) {
  using energy::UsageTerm;
  if (use.has(UsageTerm::identified)) return true;
  const bool is_open = !use.has(UsageTerm::seen) || use.has(UsageTerm::unidentified) ||
                       use.has(UsageTerm::unlistable) || use.has(UsageTerm::unexplained_activity);
  return is_open ? std::nullopt : std::optional(false);
}

}  // namespace

Query Summarizer::query() {
  using enum GpuField;
  Query query = energy::describing_query();
  query.gpu_fields.add({uuid, mem_total, temp, gpu_clock, gpu_clock_max, power_limit, mem_util,
                        tensor_activity, xid_count, GpuField::health});
  query.reads_slow_health_fields = false;
  query.host_fields.add({HostField::cpu_util, HostField::cpu_count, HostField::power_mode,
                         HostField::overcurrent_events});
  query.process_fields = {ProcessField::user, ProcessField::command, ProcessField::job,
                          ProcessField::cpu_util, ProcessField::age};
  energy::add_split_fields(query);
  query.may_list_processes = query.hostname = true;
  return query;
}

void Summarizer::add(Tick tick) {
  Snapshot& snapshot = tick.snapshot;
  const double time = tick.time;
  const bool follows_gap = tick.follows_gap;
  clock_ = tick.clock;
  if (!first_time_) begin(tick);
  sensors_.describe(snapshot);
  windows_.note_power_mode(time, snapshot.host[HostField::power_mode]);
  take_run_events(tick);
  PowerSample sample = energy::power_sample_of(snapshot, time);
  if (!clock_.has_seconds) count_without_clock(sample);
  take_event(sample);
  if (follows_gap) job_.note_gap();
  if (Progress* const progress = last_of<Progress>(tick.run_events)) {
    job_.add(snapshot.gpus, *progress, time, is_running_ || periods_.contains_time(time), sensors_);
    shorten_others_commands(snapshot.gpus, progress->job);
  } else if (options_.own_user) {
    shorten_others_commands(snapshot.gpus, *options_.own_user);
  }
  if (lists_activity()) {
    holders_.add(tick, range_);
    events_.add(tick, range_);
  }
  for (const XidEvent& event : snapshot.events) take_xid(event);
  for (const std::string& notice : snapshot.notices) take_note(notice);
  ticks_.add(std::move(tick), time, follows_gap, periods_);

  const double horizon = time - energy::context_seconds;
  windows_.settle_before(horizon);
  sensors_.forget_before(horizon);
  periods_.forget_before(std::min(horizon, ticks_.earliest_time_needed()));
}

bool Summarizer::lists_activity() const {
  return options_.lists_activity && clock_.has_seconds && !summary_.command.present();
}

void Summarizer::count_without_clock(PowerSample& sample) {
  for (GpuSample& gpu : sample.gpus) {
    const std::optional<double> joules = std::exchange(gpu.energy, {}).number();
    if (!joules) continue;
    CounterGain& gain = counter_gains_.try_emplace(gpu.gpu, CounterGain{*joules}).first->second;
    const double growth = *joules - std::exchange(gain.last, *joules);
    gain.joules += growth;
    gain.has_grown = gain.has_grown || growth > 0;
    gain.was_reset = gain.was_reset || growth < 0;
  }
}

void Summarizer::begin(const Tick& first) {
  first_time_ = first.time;
  summary_.hostname = first.snapshot.hostname;
  if (options_.range) range_ = options_.range(first.time, clock_);
  windows_.end_everything_at(range_.end);
  if (last_of<CommandStart>(first.run_events) == nullptr) open_period(first.time, nullptr);
}

void Summarizer::take_run_events(const Tick& tick) {
  // The periods must be known before the samples that fall into them.
  std::set<double> starts;
  for (const RunEvent& event : tick.run_events) {
    if (const auto* const start = std::get_if<CommandStart>(&event)) {
      if (starts.empty()) join_recording(*start, tick.snapshot);
      starts.insert(start->time);
      take_event(*start);
    }
    if (const auto* const exit = std::get_if<CommandExit>(&event)) take_event(*exit);
  }
  for (const RunEvent& event : tick.run_events) {
    if (const auto* const sample = std::get_if<PowerSample>(&event)) {
      if (sample->time <= tick.time) take_event(*sample);
    } else if (const auto* const progress = std::get_if<Progress>(&event)) {
      take_progress(*progress, starts.erase(progress->time) > 0);
    } else if (const auto* const counts = std::get_if<CounterDeltas>(&event)) {
      counters_.add(*counts);
    } else if (const auto* const edge = std::get_if<SectionEdge>(&event)) {
      windows_.add(*edge);
    } else if (const auto* const report = std::get_if<GovernorReport>(&event)) {
      summary_.governor = *report;
    }
  }
}

// A start begins another recording, rather than the next of its repeats, if the last run has no
// exit or the ticks have a break. Neither recording knows anything of the time between them.
void Summarizer::join_recording(const CommandStart& start, const Snapshot& first) {
  const bool was_killed = is_running_ && summary_.command.present();
  if (start.time <= latest_ || start.time > range_.end ||
      (!was_killed && start.time < latest_ + min_seconds_between_recordings)) {
    return;
  }
  if (was_killed) {
    take_event(CommandExit{latest_, Reason::lost, Reason::lost});
    take_note("A run's recording breaks off before its end, and is counted up to there");
  }
  counters_.flush();
  windows_.end_sections(latest_);
  windows_.settle_before(latest_);
  sensors_.clear();
  job_.begin(start, first.gpus);
}

void Summarizer::open_period(double time, const CommandStart* start) {
  is_running_ = time <= range_.end;
  if (!is_running_) return;
  period_begin_ = std::max(time, range_.begin);
  periods_.open({period_begin_, range_.end});
  if (!origin_) origin_ = period_begin_;
  windows_.open_period(period_begin_, start != nullptr,
                       start != nullptr && !start->was_running && period_begin_ == time);
}

void Summarizer::take_event(const CommandStart& start) {
  if (is_running_ || start.time > range_.end) return;
  fill_if_absent(summary_.command, start.command);
  if (origin_ && start.time > *origin_) {
    summary_.timeline.add_event({since_start(start.time), std::nullopt, "The next run begins"});
  }
  for (auto& [index, history] : gpus_) history.note_next_run();
  summary_.exit_status = summary_.signal = Reason::pending;
  open_period(start.time, &start);
}

void Summarizer::take_event(const CommandExit& exit) {
  if (exit.time > range_.end) return;
  summary_.exit_status = exit.status;
  summary_.signal = exit.signal;
  if (!std::exchange(is_running_, false)) return;
  periods_.close(exit.time);
  if (exit.time >= period_begin_) return windows_.close_period(exit.time, exit.status);
  // The run was over before the range began.
  windows_.cancel_period(period_begin_);
  if (origin_ == period_begin_) origin_.reset();
}

void Summarizer::take_progress(const Progress& progress, bool begins_run) {
  if (begins_run) {
    command_.note_start();
    counters_.note_start();
  }
  const double origin = origin_.value_or(progress.time);
  command_.add(progress, periods_, summary_.timeline, origin);
  counters_.add(progress, origin);
  gauges_.add(progress, periods_, summary_.timeline, origin);
}

void Summarizer::take_event(const PowerSample& sample) {
  if (sample.time < latest_) return;
  const double before = std::exchange(latest_, sample.time);
  const bool follows_gap = std::isfinite(before) && sample_spacing_.add(sample.time - before);
  sensors_.add(sample);
  samples_.add(sample, sample.time, follows_gap, periods_);
}

void Summarizer::take_note(const std::string& note) {
  if (summary_.notes.size() < max_notes && !contains(summary_.notes, note))
    summary_.notes.push_back(note);
}

void Summarizer::note_power_mode(const Value& mode, double time) {
  if (!mode.present() || mode == power_mode_) return;
  if (std::exchange(power_mode_, mode).present()) {
    take_note("The power mode changed to " + mode.text_or("") + " meanwhile");
    summary_.timeline.add_event({std::max(time, 0.0), std::nullopt, "Mode " + mode.text_or("")});
  } else {
    summary_.power_mode = mode;
  }
}

// An Xid that ends the command is noticed only after that.
void Summarizer::take_xid(const XidEvent& event) {
  if (!origin_ || event.time < range_.begin ||
      event.time > std::max(range_.end, options_.xids_until))
    return;
  auto& xids = gpus_[event.gpu].xids;
  if (xids.size() < max_xid_kinds || xids.contains(event.xid))
    ++xids.try_emplace(event.xid, XidRecord{0, event.time}).first->second.count;
  summary_.timeline.add_event(
      {std::max(since_start(event.time), 0.0), event.gpu, "Xid " + std::to_string(event.xid)});
}

// A run's first tick is from just before its start.
bool Summarizer::is_charted(const SampleWeight& weight) const {
  const double time = since_start(weight.time);
  return weight.is_inside || (time < 0 && time > -0.1);
}

void Summarizer::accumulate(const PowerSample& sample, const SampleWeight& weight) {
  for (const GpuSample& gpu : sample.gpus) gpus_[gpu.gpu].add(gpu, weight);
  Timeline& timeline = summary_.timeline;
  const double time = since_start(weight.time);
  if (weight.follows_gap) timeline.break_every_line();
  if (!is_charted(weight)) return;
  for (const GpuSample& gpu : sample.gpus) {
    timeline.add({ChartKind::power, gpu.gpu}, time, energy::plausible_power(gpu));
    timeline.add({ChartKind::gpu_util, gpu.gpu}, time, gpu.gpu_util);
  }
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    timeline.add({ChartKind::power, std::nullopt, std::string(host_parts.at(part))}, time,
                 sample.host.at(part).power);
  }
}

void Summarizer::accumulate(const Tick& tick, const SampleWeight& weight) {
  const Snapshot& snapshot = tick.snapshot;
  std::optional<JobTick> job;
  if (const Progress* const progress = last_of<Progress>(tick.run_events))
    job.emplace(JobTick{*progress, command_.cpu_util()});
  Timeline& timeline = summary_.timeline;
  const double time = since_start(weight.time);
  note_power_mode(snapshot.host[HostField::power_mode], time);
  if (weight.is_inside && clock_.has_seconds)
    watch_for_hang(tick, job ? &job->progress : nullptr, weight);
  if ((!job_.exists() || lists_activity()) && is_charted(weight)) {
    timeline.add({ChartKind::cpu_util, std::nullopt, "host"}, time,
                 snapshot.host[HostField::cpu_util]);
    timeline.add({ChartKind::ram_used, std::nullopt, "host"}, time,
                 snapshot.host[HostField::ram_used]);
  }
  for (const Gpu& gpu : snapshot.gpus) {
    GpuHistory& history = gpus_[gpu.index()];
    const std::pair before{history.lost.first_time(), history.stalled.first_time()};
    history.add(gpu, snapshot.host, job ? &*job : nullptr, weight);
    if (history.lost.first_time() != before.first)
      timeline.add_event({std::max(time, 0.0), gpu.index(), "Lost"});
    if (history.stalled.first_time() != before.second)
      timeline.add_event({std::max(time, 0.0), gpu.index(), "Stalled"});
    if (!is_charted(weight)) continue;
    timeline.add({ChartKind::mem_used, gpu.index()}, time, plausible_memory(gpu));
    timeline.add({ChartKind::gpu_clock, gpu.index()}, time, gpu[GpuField::gpu_clock]);
    timeline.add({ChartKind::temp, gpu.index()}, time, gpu[GpuField::temp]);
  }
}

void Summarizer::watch_for_hang(const Tick& tick, const Progress* progress,
                                const SampleWeight& weight) {
  const auto job_of_run = [&](const Gpu& gpu) {
    const auto is_own = [&](const Process& process) {
      return progress->job.may_have(pid_of(process));
    };
    const bool is_counted = job_.scope(options_.gpus_are_named).is_whole ||
                            std::ranges::any_of(gpu.processes.items, is_own);
    return is_counted ? std::optional(GpuJob{"", work_in(progress->counters)}) : std::nullopt;
  };
  hangs_.add(weight.time, weight.follows_gap, tick.snapshot.gpus,
             progress != nullptr ? HangWatch::JobOfGpu(job_of_run) : job_without_counters);
}

std::optional<Summary> Summarizer::finish(const InputRemarks& remarks) {
  samples_.finish(latest_, periods_);
  ticks_.finish(latest_, periods_);
  if (!origin_ || range_.begin > latest_) return std::nullopt;
  const double origin = *origin_;
  counters_.flush();
  // A recording may end with the tick from just before its command's start.
  windows_.finish(is_running_ ? std::max(latest_, period_begin_) : latest_, summary_);
  if (summary_.command.present() && summary_.runs.empty()) return std::nullopt;

  summary_.has_clock = clock_.has_seconds;
  if (clock_.has_dates) summary_.start = rounded(origin, 1e6);
  summary_.timeline.reach(since_start(std::min(periods_.end(), latest_)));
  command_.fill(summary_);
  explain_gaps();
  attribute_energy();
  summarize_gpus();
  summary_.gauges = gauges_.summaries();
  summary_.findings = check_gpus(gpus_, summary_, origin);
  add_job_findings(hangs_.longest(summary_.exit_status == Value(0.0)), origin, summary_);
  add_notes(remarks);
  if (lists_activity()) summary_.activity = {holders_.finish(origin), events_.finish(origin)};
  // The governor's figures are of one whole run.
  if (summary_.runs.size() > 1 || range_.begin > first_time_ || range_.end < latest_)
    summary_.governor.reset();
  if (!summary_.has_clock) summary_.timeline = {};
  return std::move(summary_);
}

void Summarizer::explain_gaps() {
  energy::Measurement& whole = summary_.measurement;
  if (clock_.went_back) {
    summary_.notes.emplace_back("The file's clock steps back, and time is taken to go on there");
    for (energy::SensorEnergy& reading : whole.gpus) reading.flags.gap = true;
  }
  if (clock_.left_out > 0) {
    summary_.notes.push_back("Samples that repeat or are out of order are left out: " +
                             std::to_string(clock_.left_out));
  }
  if (summary_.has_clock) return;

  whole.duration = Reason::unsupported;
  std::ranges::for_each(whole.gpus, clear_energy);
  std::ranges::for_each(whole.host, clear_energy);
  std::ranges::for_each(whole.rails, clear_energy);
  bool has_energy = false;
  for (energy::GpuEnergy& reading : whole.gpus) {
    const CounterGain& gain = counter_gains_[reading.gpu];
    if (!gain.has_grown || gain.was_reset) continue;
    reading.energy = rounded(gain.joules, 1e6);
    reading.energy_error = rounded(gain.joules * energy::calibration_error, 1e6);
    reading.energy_method = std::string("counter");
    has_energy = true;
  }
  summary_.notes.push_back(std::string("The file has no times, and so no ") +
                           (has_energy ? "duration" : "energy") +
                           ". Give the seconds between its samples with --interval");
}

// Notes what may be intended, and so is not a finding, but changes how to read the figures.
void Summarizer::add_notes(const InputRemarks& remarks) {
  append_all(summary_.notes, remarks.notes);
  summary_.lacks_power_column = remarks.lacks_power_column;
  summary_.has_unplaced_fault = remarks.tells_of_lost_gpu;
  for (const auto& [gpu, history] : gpus_) {
    if (history.bad_power_readings == 0 || remarks.tells_of_impossible_power) continue;
    take_note("Left out " + text::counted(history.bad_power_readings, "power reading") +
              " of GPU " + std::to_string(gpu) + " that failed or cannot be true");
  }
  for (const int gpu : summary_.measurement.counted_gpus()) {
    if (summary_.was_governed(gpu)) continue;
    const GpuHistory& history = gpus_[gpu];
    const auto clock = history.busy_clock.value().number();
    const auto max = history.clock_max.number();
    if (history.clock_set.value_or(0) < 0.5 || !clock || !max || *clock > 0.85 * *max) continue;
    take_note("GPU " + std::to_string(gpu) + " worked at " + text::format_fixed(*clock, 0) +
              " of " + text::format_fixed(*max, 0) +
              " MHz, with its clocks set. `gwatt clocks` tells who holds them");
  }
  if (summary_.signal.text_or("") == "SIGKILL") {
    take_note(
        "SIGKILL often comes from the kernel when RAM runs out (see `dmesg`), or from a "
        "scheduler at its time limit");
  }
}

void Summarizer::attribute_energy() {
  energy::JobScope scope = job_.scope(options_.gpus_are_named);
  if (!options_.expected_gpus.empty()) scope.visible = scope.fallback = options_.expected_gpus;
  summary_.has_job = job_.exists();
  summary_.gpus_are_named = summary_.has_job && scope.is_whole;
  const energy::JobGpus gpus = energy::find_job_gpus(summary_.measurement, scope);
  energy::attribute(summary_.measurement, gpus);
  for (SectionSummary& section : summary_.sections) energy::attribute(section.measurement, gpus);
  for (RunSummary& run : summary_.runs) energy::attribute(run.measurement, gpus);
  counters_.fill(summary_, gpus);
  // The job may have been on a GPU that did not answer.
  for (const auto& [index, history] : gpus_) {
    if (!gpus.entries.empty() || !history.has_failed()) continue;
    const Value why = history.lost.first_time() ? Reason::lost : Reason::stalled;
    summary_.measurement.job = summary_.measurement.used = {why, why};
  }
}

void Summarizer::summarize_gpus() {
  for (const energy::GpuEnergy& reading : summary_.measurement.gpus) {
    const GpuHistory& history = gpus_[reading.gpu];
    GpuSummary& gpu = summary_.gpus[reading.gpu] = history.summary();
    gpu.used = was_used(reading.use);
    if (history.has_failed() && !summary_.measurement.attribution) gpu.used.reset();
    if (reading.is_counted && reading.is_shared() && history.had_own_process)
      gpu.peak_mem_used = history.own_memory.value();
    // The energy counter catches peaks that the samples miss.
    if (reading.mean_power.number() > gpu.peak_power.number()) gpu.peak_power = reading.mean_power;
    if (const auto joules = reading.energy.number()) gpu.shares = history.shares.divide(*joules);
    if (!summary_.has_clock) gpu.throttled_time = Reason::unsupported;
  }
  std::erase_if(gpus_, [&](const auto& entry) { return !summary_.gpus.contains(entry.first); });
}

}  // namespace gwatt::app
