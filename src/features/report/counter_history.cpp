#include "features/report/counter_history.hpp"

namespace gwatt::app {
namespace {

// It orders a change before an edge of the same time.
constexpr double instant = 1e-6;
// Over less, as between the last tick and the exit, a rate is all noise.
constexpr double shortest_timed = 0.2;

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

// By the power readings, while the job had a process on a GPU.
double job_joules_at(const energy::WindowEdge& edge) {
  double joules = 0;
  for (const auto& [sensor, mark] : edge.checkpoints) {
    if (mark.use)
      joules += (*mark.use)[energy::UsageTerm::own] + (*mark.use)[energy::UsageTerm::unknown_share];
  }
  return joules;
}

CounterSummary without_figures(Reason reason) {
  CounterSummary counter;
  counter.total = counter.rate = reason;
  counter.energy = counter.widest = {reason, reason};
  counter.host.fill(counter.energy);
  return counter;
}

}  // namespace

void CounterHistory::note_start() {
  flush();
  read_at_.reset();
}

CounterHistory::Series* CounterHistory::find(const Key& key) {
  if (const auto found = series_.find(key); found != series_.end()) return &found->second;
  const bool is_labelled = !key.second.empty();
  if (is_labelled ? series_.size() - counters_ == max_labelled_series : counters_ == max_counters) {
    (is_labelled ? dropped_series_ : dropped_counters_) = true;
    return nullptr;
  }
  if (is_labelled && !series_.contains({key.first, ""})) return nullptr;
  if (!is_labelled) ++counters_;
  return &series_[key];
}

void CounterHistory::add(const Counts& counts) {
  if (!read_at_) return;
  for (const CounterGrowth& counter : counts.counters) {
    const Key key{counter.name, counter.labels};
    Series* const series = find(key);
    if (series == nullptr) continue;
    series->workers = series_.at({counter.name, ""}).workers;
    grow(key, *series, {counts.since, counts.time, counter.amount});
  }
  release_before(counts.time);
}

void CounterHistory::add(const Progress& progress, Timeline& timeline, double origin) {
  counts_are_lost_ = counts_are_lost_ || progress.counts_are_lost;
  if (read_at_ && progress.counters.empty() && counters_ > 0) return;  // They were not read.
  const double seconds = read_at_ ? progress.time - charted_at_ : 0;
  const double middle = progress.time - seconds / 2;
  if (!read_at_) {
    for (auto& [key, series] : series_) series.total = series.charted_total = 0;
  }
  for (const CounterTotal& counter : progress.counters) {
    const Key key{counter.name, ""};
    Series* const series = find(key);
    if (series == nullptr) continue;
    if (read_at_ && counter.total > series->total)
      grow(key, *series, {*read_at_, progress.time, counter.total - series->total, 0, true});
    series->total = counter.total;
    if (read_at_) series->workers = std::max(series->workers, counter.workers);
    const double growth = counter.total - std::exchange(series->charted_total, counter.total);
    if (seconds < shortest_timed || !periods_->include(middle)) continue;
    timeline.add({ChartKind::counter, std::nullopt, counter.name}, middle - origin,
                 std::max(growth, 0.0) / seconds);
  }
  // A reading that this tick has just missed may yet show that a counter went on.
  release_before(progress.time - shortest_timed);
  read_at_ = charted_at_ = std::max(progress.time, read_at_.value_or(progress.time));
}

void CounterHistory::grow(const Key& key, Series& series, Gain gain) {
  if (gain.amount <= 0) return;
  series.total += gain.amount;
  const double seconds = gain.time - gain.since;
  gain.amount *= seconds > 0 ? periods_->overlap(gain.since, gain.time) / seconds
                             : static_cast<double>(periods_->include(gain.time));
  series.counted += gain.amount;
  if (const std::optional<Gain> before = series.held) {
    const bool goes_on = gain.since <= before->time + instant;
    if (goes_on && before->time > before->since)
      gain.rate_before = before->amount / (before->time - before->since);
    release(key, series, goes_on);
  }
  if (gain.amount > 0) series.held = gain;
}

// The readings on either side tell where in its interval a gain most probably came.
void CounterHistory::release(const Key& key, Series& series, bool goes_on) {
  if (!series.held) return;
  const Gain gain = *series.held;
  series.held.reset();
  const bool stops = gain.rate_before > 0 && !goes_on;
  const double end =
      stops ? std::min(gain.since + gain.amount / gain.rate_before, gain.time) : gain.time;
  const Series* const counter = key.second.empty() ? nullptr : &series_.at({key.first, ""});
  windows_->defer(end - instant,
                  [this, &series, counter, gain, end] { note_change(series, counter, gain, end); });
  if (counter != nullptr) return;
  windows_->count_at_edges(gain.since, gain.time, key.first, gain.amount);
  // A step is counted as it ends, and so before the end of its section.
  double place = gain.since + instant;
  if (goes_on) place = gain.rate_before > 0 ? (gain.since + gain.time) / 2 : gain.time - instant;
  windows_->count_in_sections(place, key.first, {gain.amount, gain.time - gain.since});
}

void CounterHistory::release_before(double time) {
  for (auto& [key, series] : series_) {
    if (series.held && series.held->time < time) release(key, series, false);
  }
}

void CounterHistory::flush() { release_before(HUGE_VAL); }

// `counter` is the sum over all labels, for a series that has some.
void CounterHistory::note_change(Series& series, const Series* counter, const Gain& gain,
                                 double time) {
  const std::optional<energy::WindowEdge>& begin = windows_->period_begin();
  if (!begin) return;
  if (series.period != windows_->period_count()) {
    end_stretch(series);
    windows_->settle_period(series.moving, std::exchange(series.period, windows_->period_count()));
    // It was never seen to stand still.
    if (gain.is_coarse && gain.since <= begin->time + instant)
      series.first = series.last = {std::make_shared<energy::WindowEdge>(*begin)};
  }
  // One worker's labels take turns: a step is of the labels that are counted at its end.
  if (counter != nullptr && counter->workers <= 1 && counter->previous &&
      counter->previous->time > series.read_at + instant) {
    end_stretch(series);
    series.first = series.last = {counter->previous};
  }
  series.read_at = gain.time;
  series.resolution = gain.time - gain.since;
  note_step(series,
            {windows_->edge_at(time), series.last.units + gain.amount, series.last.steps + 1});
}

void CounterHistory::note_step(Series& series, const Change& change) {
  series.previous = series.last.edge;
  if (!series.previous) {
    series.first = series.last = change;
    return;
  }
  const auto leave_out = [&](const Change& from, const Change& to) {
    enter_steps(series, from);
    series.paused += to.edge->time - from.edge->time;
    series.first = to;
  };
  const StepPace::Wait wait{change.edge->time - series.previous->time,
                            job_joules_at(*change.edge) - job_joules_at(*series.previous)};
  switch (series.pace.add(wait, series.workers)) {
    case StepPace::Verdict::step: break;
    case StepPace::Verdict::pause:
      leave_out(series.last, change);
      series.previous = nullptr;
      break;
    case StepPace::Verdict::doubtful:
      series.before_doubt = series.last;
      series.after_doubt = change;
      break;
    case StepPace::Verdict::doubted_was_pause: leave_out(series.before_doubt, series.after_doubt);
  }
  series.last = change;
}

void CounterHistory::enter_steps(Series& series, const Change& until) {
  const Change& first = series.first;
  if (until.units <= first.units || until.edge->time <= first.edge->time) return;
  ledger_->add_window(series.moving, *first.edge, *until.edge);
  series.moving_units += until.units - first.units;
  // The first change may have been one worker's alone.
  const double step = (until.edge->time - first.edge->time) / (until.steps - first.steps);
  series.timing_error += series.resolution + (series.workers > 1 ? step / 2 : 0);
}

void CounterHistory::end_stretch(Series& series) {
  enter_steps(series, series.last);
  series.first = series.last = series.before_doubt = series.after_doubt = {};
  series.pace = {};
}

CounterSummary CounterHistory::summary_of(const Key& key, const Series& series,
                                          const energy::Measurement& whole,
                                          const energy::JobGpus& gpus) const {
  CounterSummary counter = without_figures(counts_are_lost_ ? Reason::lost : Reason::pending);
  const double total = std::round(series.counted);
  if (!counts_are_lost_) {
    if (series.moving.seconds >= shortest_timed) {
      energy::Measurement moving = ledger_->measure(series.moving);
      energy::attribute(moving, gpus);
      counter = per_unit(moving, series.moving_units, series.timing_error);
      counter.is_timed = true;
      counter.paused = series.paused;
    } else if (key.second.empty()) {
      counter = per_unit(whole, total, 0);
    }
    counter.total = total;
  }
  counter.name = key.second.empty() ? key.first : key.second;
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
    const auto count_in = [&name = key.first](SectionSummary* one) -> SectionCount& {
      return one->counts.at(name);
    };
    const auto largest = std::ranges::max_element(
        beside, {}, [](const SectionSummary* one) { return one->measurement.job.energy.number(); });
    if (largest == beside.end() || count_in(*largest).at_begin < count_in(*largest).at_end)
      continue;
    for (SectionSummary* const section : beside) {
      SectionCount& count = count_in(section);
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
    counter.workers = series_.at({name, ""}).workers;
    counter.is_timed = true;
  }
}

void CounterHistory::fill(Summary& summary, const energy::JobGpus& gpus) {
  for (auto& [key, series] : series_) {
    end_stretch(series);
    windows_->settle_period(series.moving, series.period);
    CounterSummary counter = summary_of(key, series, summary.measurement, gpus);
    if (key.second.empty()) {
      summary.counters.push_back({std::move(counter), {}});
    } else if (series.counted > 0) {
      summary.counters.back().labels.push_back(std::move(counter));
    }
  }
  place_counts_at_edges(summary.sections);
  for (SectionSummary& section : summary.sections) fill_section(section);
  if (dropped_counters_) {
    summary.notes.push_back("Only the first " + std::to_string(max_counters) +
                            " counters are kept. Use labels for the rest");
  }
  if (dropped_series_) {
    summary.notes.push_back("Only the first " + std::to_string(max_labelled_series) +
                            " sets of labels have figures of their own");
  }
}

}  // namespace gwatt::app
