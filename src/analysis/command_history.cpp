#include "analysis/command_history.hpp"

namespace gwatt::analysis {

double CommandHistory::Growth::add(double new_total, double share) {
  const double growth = std::max(new_total - std::exchange(total, new_total), 0.0);
  counted += growth * share;
  return growth;
}

CommandHistory::Stretch CommandHistory::stretch_to(double time, std::optional<double>& last,
                                                   const Periods& periods) {
  const std::optional<double> from = std::exchange(last, std::max(time, last.value_or(time)));
  if (!from) return {time, 0, 0};
  if (time <= *from) return {time, 0, periods.include(time) ? 1.0 : 0.0};
  return {(*from + time) / 2, time - *from, periods.overlap(*from, time) / (time - *from)};
}

void CommandHistory::add(const Progress& progress, const Periods& periods, Timeline& timeline,
                         double origin) {
  const double share = stretch_to(progress.time, last_time_, periods).share;
  if (const auto total = progress.cpu_time.number()) {
    if (!cpu_time_) cpu_time_ = Growth();
    cpu_time_->add(*total, share);
  }
  if (share > 0) ram_.add(progress.ram_used, {.is_inside = periods.include(progress.time)});

  if (progress.counters.empty() && !counters_.empty()) return;  // They were not read this time.
  const Stretch counted = stretch_to(progress.time, last_count_time_, periods);
  // Over a moment, as between the last tick and the exit, a rate is all noise.
  const bool has_rate = counted.seconds >= 0.2 && periods.include(counted.middle);
  for (const CounterTotal& counter : progress.counters) {
    if (counters_.size() == most_counters && !counters_.contains(counter.name)) {
      dropped_counters_ = true;
      continue;
    }
    const double growth = counters_[counter.name].add(counter.total, counted.share);
    if (!has_rate) continue;
    timeline.add({Chart::counter, std::nullopt, counter.name}, counted.middle - origin,
                 growth / counted.seconds);
  }
}

void CommandHistory::fill(Summary& summary) const {
  if (cpu_time_) summary.cpu_time = rounded(cpu_time_->counted, 1000);
  summary.peak_ram_used = ram_.value();
  for (const auto& [name, growth] : counters_) {
    summary.counters.push_back({name, std::round(growth.counted)});
  }
  if (dropped_counters_) {
    summary.notes.push_back("Only the first " + std::to_string(most_counters) +
                            " counters are kept. Use labels for the rest");
  }
}

}  // namespace gwatt::analysis
