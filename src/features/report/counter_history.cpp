#include "features/report/counter_history.hpp"

#include "features/report/found_counters.hpp"

namespace gwatt::app {
namespace {

// This offset orders a change before an edge that has the same time.
constexpr double time_epsilon = 1e-6;
// Over a shorter time, as between the last tick and the exit, a rate is only noise.
constexpr double min_timed_seconds = 0.2;

CounterSummary per_unit(const energy::Measurement& measurement, double units, double timing_error) {
  const double seconds = measurement.duration.number_or(0);
  const auto each = [&](const energy::EnergyTotal& all) {
    const Value error = sum(all.error, scaled(all.energy, timing_error, std::max(seconds, 1e-9)));
    return energy::EnergyTotal{per(all.energy, units), per(error, units)};
  };
  CounterSummary counter;
  counter.rate = per(units, seconds);
  counter.energy = each(measurement.job);
  counter.widest = each(measurement.widest());
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    const energy::SensorEnergy& reading = measurement.host.at(part);
    counter.host.at(part) = each({reading.energy, reading.energy_error});
  }
  return counter;
}

// Returns the job's joules by the power readings, for the time in which it had a GPU process.
double job_joules_at(const energy::WindowEdge& edge) {
  double joules = 0;
  for (const auto& [sensor, mark] : edge.checkpoints) {
    if (mark.use)
      joules += (*mark.use)[energy::UsageTerm::own] + (*mark.use)[energy::UsageTerm::unknown_share];
  }
  return joules;
}

}  // namespace

void CounterHistory::note_start() {
  flush();
  read_at_.reset();
}

CounterHistory::Series* CounterHistory::find(const Key& key, const CounterId& id) {
  if (const auto found = series_.find(key); found != series_.end()) return &found->second;
  const bool is_labelled = !key.second.empty();
  if (is_labelled ? series_.size() - counters_ == max_labelled_series : counters_ == max_counters) {
    (is_labelled ? dropped_series_ : dropped_counters_) = true;
    return nullptr;
  }
  if (is_labelled && !series_.contains({key.first, ""})) return nullptr;
  if (!is_labelled) ++counters_;
  Series& series = series_[key];
  series.id = id;
  return &series;
}

void CounterHistory::add(const CounterDeltas& counts) {
  if (!read_at_) return;
  for (const CounterGrowth& counter : counts.counters) {
    const CounterId id{counter.name, counter.source};
    const Key key{counter_key(id), counter.labels};
    Series* const series = find(key, id);
    if (series == nullptr) continue;
    series->workers = series_.at({key.first, ""}).workers;
    add_increment(key, *series,
                  {counts.since, counts.time, counter.amount, 0, false, counter.was_busy,
                   counter.is_busy, counter.is_brief});
  }
  commit_pending_before(counts.time);
}

void CounterHistory::add(const Progress& progress, double origin) {
  counts_are_lost_ = counts_are_lost_ || progress.counts_are_lost;
  if (read_at_ && progress.counters.empty() && counters_ > 0) return;  // They were not read.
  origin_ = origin;
  charts_.add_rates(progress, !read_at_, *periods_, origin);
  if (!read_at_)
    for (auto& [key, series] : series_) series.total = 0;
  for (const CounterTotal& counter : progress.counters) {
    const CounterId id{counter.name, counter.source};
    const Key key{counter_key(id), ""};
    Series* const series = find(key, id);
    if (series == nullptr) continue;
    if (read_at_ && counter.total > series->total)
      add_increment(key, *series,
                    {*read_at_, progress.time, counter.total - series->total, 0, true});
    series->total = counter.total;
    if (read_at_) series->workers = std::max(series->workers, counter.workers);
  }
  // A reading that this tick has just missed may yet show that a counter went on.
  commit_pending_before(progress.time - min_timed_seconds);
  read_at_ = std::max(progress.time, read_at_.value_or(progress.time));
}

void CounterHistory::add_increment(const Key& key, Series& series, Increment increment) {
  const bool turns = increment.was_busy != increment.is_busy;
  if (increment.amount <= 0 && !turns) return;
  series.total += increment.amount;
  const double seconds = increment.time - increment.since;
  increment.amount *= seconds > 0 ? periods_->overlap(increment.since, increment.time) / seconds
                                  : static_cast<double>(periods_->contains_time(increment.time));
  series.counted += increment.amount;
  if (const std::optional<Increment> before = series.pending) {
    const bool continues = increment.since <= before->time + time_epsilon;
    if (continues && before->time > before->since)
      increment.rate_before = before->amount / (before->time - before->since);
    commit_pending(key, series, continues);
  }
  if (increment.amount > 0 || turns) series.pending = increment;
}

// The readings on either side tell where in its interval a gain most probably came.
void CounterHistory::commit_pending(const Key& key, Series& series, bool continues) {
  if (!series.pending) return;
  const Increment increment = *series.pending;
  series.pending.reset();
  const bool stops = increment.rate_before > 0 && !continues;
  const double middle = (increment.since + increment.time) / 2;
  double end =
      stops && !increment.is_busy && !increment.is_brief
          ? std::min(increment.since + increment.amount / increment.rate_before, increment.time)
          : increment.time;
  if (increment.was_busy && !increment.is_busy) end = middle;
  if (increment.is_brief || (increment.is_busy && !increment.was_busy)) {
    const double begin = increment.is_brief ? increment.since : middle;
    windows_->defer(begin, [this, &series, increment, begin] {
      note_requests_begin(series, increment, begin);
    });
  }
  if (increment.amount <= 0 && increment.is_busy) return;
  const Series* const counter = key.second.empty() ? nullptr : &series_.at({key.first, ""});
  windows_->defer(end - time_epsilon, [this, &series, counter, increment, end] {
    note_change(series, counter, increment, end);
  });
  if (counter != nullptr || increment.amount <= 0) return;
  windows_->count_at_edges(increment.since, increment.time, key.first, increment.amount);
  // A step is counted as it ends, and so before the end of its section.
  double place = increment.since + time_epsilon;
  if (continues)
    place = increment.rate_before > 0 ? (increment.since + increment.time) / 2
                                      : increment.time - time_epsilon;
  windows_->count_in_sections(place, key.first,
                              {increment.amount, increment.time - increment.since});
}

void CounterHistory::commit_pending_before(double time) {
  for (auto& [key, series] : series_) {
    if (series.pending && series.pending->time < time) commit_pending(key, series, false);
  }
}

// Returns false between periods.
bool CounterHistory::enter_period(Series& series, const Increment& increment, double time) {
  const std::optional<energy::WindowEdge>& begin = windows_->period_begin();
  if (!begin || series.period == windows_->period_count()) return begin.has_value();
  end_step_run(series);
  windows_->exclude_others_gpus(series.active, series.period);
  windows_->exclude_others_gpus(series.start_up,
                                std::exchange(series.period, windows_->period_count()));
  // The counter was already moving when the period began.
  if (increment.is_coarse && increment.since <= begin->time + time_epsilon)
    series.first = series.last = {std::make_shared<energy::WindowEdge>(*begin)};
  if (windows_->began_with_launch() && series.id.name == "steps" &&
      is_from_hook(series.id.source) && series.start_up_periods.size() < SummaryWindows::max_runs) {
    sensors_->add_window(series.start_up, *begin, *windows_->edge_at(time));
    series.start_up_periods.push_back({begin->time, time});
  }
  return true;
}

// A server's counter may move only as requests end, so it is timed from when they begin. The time
// without requests is left out, unless it is too short to be told.
void CounterHistory::note_requests_begin(Series& series, const Increment& increment, double time) {
  if (!enter_period(series, increment, time)) return;
  const double resolution = increment.time - increment.since;
  const double idle = series.last.edge ? time - series.last.edge->time : 0;
  if (series.last.edge && idle <= 1.5 * resolution) return;
  end_step_run(series);
  series.paused += idle;
  series.first = series.last = {windows_->edge_at(time)};
}

// `counter` is the sum over all labels, for a series that has some.
void CounterHistory::note_change(Series& series, const Series* counter, const Increment& increment,
                                 double time) {
  if (!enter_period(series, increment, time)) return;
  // A single worker's labels take turns, so a step belongs to the labels counted at its end.
  if (counter != nullptr && counter->workers <= 1 && counter->previous &&
      counter->previous->time > series.read_at + time_epsilon) {
    end_step_run(series);
    series.first = series.last = {counter->previous};
  }
  series.read_at = increment.time;
  series.resolution = increment.time - increment.since;
  note_step(series,
            {windows_->edge_at(time), series.last.units + increment.amount, series.last.steps + 1},
            increment.was_busy || increment.is_busy || increment.is_brief);
  if (counter == nullptr)
    charts_.add_energy(series.id, {series.first.edge, series.first.units},
                       {series.last.edge, series.last.units}, origin_);
}

void CounterHistory::note_step(Series& series, const Change& change, bool is_of_requests) {
  series.previous = series.last.edge;
  if (!series.previous) {
    series.first = series.last = change;
    if (is_of_requests) series.unanchored_waits = {HUGE_VAL, 0};
    return;
  }
  const auto leave_out = [&](const Change& from, const Change& to) {
    accumulate_steps(series, from);
    series.paused += to.edge->time - from.edge->time;
    series.first = to;
  };
  const StepPace::Wait wait{change.edge->time - series.previous->time,
                            job_joules_at(*change.edge) - job_joules_at(*series.previous)};
  if (auto& waits = series.unanchored_waits; waits && change.units > series.last.units)
    waits = {std::min(waits->first, wait.seconds), std::max(waits->second, wait.seconds)};
  StepPace::WaitKind kind =
      is_of_requests ? StepPace::WaitKind::step : series.pace.add(wait, series.workers);
  if (!is_of_requests && is_from_server(series.id.source) &&
      wait.seconds > max_server_wait_seconds) {
    kind = StepPace::WaitKind::pause;
    series.pace = {};
  }
  switch (kind) {
    case StepPace::WaitKind::step: break;
    case StepPace::WaitKind::pause:
      leave_out(series.last, change);
      series.previous = nullptr;
      break;
    case StepPace::WaitKind::uncertain:
      series.uncertain_begin = series.last;
      series.uncertain_end = change;
      break;
    case StepPace::WaitKind::uncertain_was_pause:
      leave_out(series.uncertain_begin, series.uncertain_end);
  }
  series.last = change;
}

void CounterHistory::accumulate_steps(Series& series, const Change& until) {
  const Change& first = series.first;
  if (until.units <= first.units || until.edge->time <= first.edge->time) return;
  sensors_->add_window(series.active, *first.edge, *until.edge);
  series.active_units += until.units - first.units;
  // The first change may have been one worker's alone.
  const double step = (until.edge->time - first.edge->time) / (until.steps - first.steps);
  series.timing_error += series.resolution + (series.workers > 1 ? step / 2 : 0);
  // So may have been one of several requests that were served together.
  if (const auto waits = std::exchange(series.unanchored_waits, {}))
    series.timing_error += std::max(waits->second - waits->first, 0.0);
}

void CounterHistory::end_step_run(Series& series) {
  accumulate_steps(series, series.last);
  series.first = series.last = series.uncertain_begin = series.uncertain_end = {};
  series.pace = {};
  series.unanchored_waits.reset();
}

CounterSummary CounterHistory::summary_of(const Key& key, const Series& series,
                                          const energy::Measurement& whole,
                                          const energy::JobGpus& gpus) const {
  const Reason why_absent = counts_are_lost_ ? Reason::lost : Reason::pending;
  CounterSummary counter;
  counter.total = counter.rate = why_absent;
  counter.host.fill(counter.energy = counter.widest = {why_absent, why_absent});
  const double total = std::round(series.counted);
  if (!counts_are_lost_) {
    if (series.active.seconds >= min_timed_seconds) {
      energy::Measurement active = sensors_->measure(series.active);
      energy::attribute(active, gpus);
      counter = per_unit(active, series.active_units, series.timing_error);
      counter.is_timed = true;
      counter.moving = series.active.seconds;
      counter.paused = series.paused;
    } else if (key.second.empty()) {
      counter = per_unit(whole, total, 0);
    }
    counter.total = total;
  }
  counter.name = key.second.empty() ? key.first : key.second;
  counter.source = series.id.source;
  if (key.second.empty()) counter.workers = series.workers;
  return counter;
}

// Counts that all came as one section ended and the next began belong to the one that took more.
void CounterHistory::place_counts_at_edges(std::vector<SectionSummary>& sections) const {
  for (const auto& [key, series] : series_) {
    if (!key.second.empty() || series.counted < 0.5) continue;
    std::vector<SectionSummary*> beside;
    for (SectionSummary& section : sections) {
      const auto found = section.counts.find(key.first);
      if (found == section.counts.end()) continue;
      const SectionCount& count = found->second;
      if (std::max(count.at_begin, count.at_end) > series.counted - 0.5) beside.push_back(&section);
    }
    const auto largest = std::ranges::max_element(
        beside, {}, [](const SectionSummary* one) { return one->measurement.job.energy.number(); });
    if (largest == beside.end()) continue;
    if (const SectionCount& own = (*largest)->counts.at(key.first); own.at_begin < own.at_end)
      continue;
    for (SectionSummary* const section : beside) {
      SectionCount& count = section->counts.at(key.first);
      count.amount = count.at_begin < count.at_end ? 0 : series.counted;
    }
  }
}

// A window that is hardly longer than the time between readings cannot be given its counts.
void CounterHistory::fill_section(SectionSummary& section) const {
  const double seconds = section.measurement.duration.number_or(0);
  for (const auto& [name, count] : std::exchange(section.counts, {})) {
    const double timing_error = count.resolution * section.count;
    if (counts_are_lost_ || seconds < 2 * timing_error || count.amount < 0.5) continue;
    CounterSummary& counter =
        section.counters.emplace_back(per_unit(section.measurement, count.amount, timing_error));
    counter.name = name;
    counter.total = std::round(count.amount);
    counter.source = series_.at({name, ""}).id.source;
    counter.workers = series_.at({name, ""}).workers;
    counter.is_timed = true;
  }
}

void CounterHistory::add_start_up(Summary& summary, const energy::JobGpus& gpus) const {
  const RunCounter* const steps = find_by(summary.counters, "steps", &RunCounter::name);
  if (steps == nullptr || contains(summary.sections, start_up_section, &SectionSummary::name))
    return;
  const Series& series = series_.at({counter_key({steps->name, steps->source}), ""});
  if (series.start_up_periods.empty()) return;
  SectionSummary section{std::string(start_up_section),
                         static_cast<double>(series.start_up_periods.size()),
                         sensors_->measure(series.start_up)};
  energy::attribute(section.measurement, gpus);
  summary.sections.insert(summary.sections.begin(), std::move(section));
  for (const auto& [begin, end] : series.start_up_periods)
    summary.timeline.add_section({std::string(start_up_section), begin - origin_, end - origin_});
}

void CounterHistory::fill(Summary& summary, const energy::JobGpus& gpus) {
  for (auto& [key, series] : series_) {
    end_step_run(series);
    windows_->exclude_others_gpus(series.active, series.period);
    windows_->exclude_others_gpus(series.start_up, series.period);
    CounterSummary counter = summary_of(key, series, summary.measurement, gpus);
    if (key.second.empty()) {
      summary.counters.push_back({std::move(counter), {}});
    } else if (series.counted > 0) {
      summary.counters.back().labels.push_back(std::move(counter));
    }
  }
  place_counts_at_edges(summary.sections);
  keep_steps_in_training(summary);
  for (SectionSummary& section : summary.sections) fill_section(section);
  name_counters(summary);
  add_start_up(summary, gpus);
  const auto note_limit = [&](std::size_t limit, const char* rest) {
    summary.notes.push_back("Only the first " + std::to_string(limit) + rest);
  };
  if (dropped_counters_) note_limit(max_counters, " counters are kept. Use labels for the rest");
  if (dropped_series_) note_limit(max_labelled_series, " sets of labels have figures of their own");
}

}  // namespace gwatt::app
