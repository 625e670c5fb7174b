#include "features/run/run_counts.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_run_gauges = 32;

GaugeReading combined_gauge(const std::vector<const GaugeReading*>& parts) {
  GaugeReading all{parts.front()->name, 0.0};
  const bool is_mean = parts.front()->pid != 0 || parts.front()->observations;
  for (const GaugeReading* const part : parts) {
    all.value = all.value.number_or(0) +
                part->value.number_or(0) / (is_mean ? static_cast<double>(parts.size()) : 1);
    if (!part->observations) continue;
    const auto [sum, count] = all.observations.value_or(GaugeReading::Observations());
    all.observations = {sum + part->observations->sum, count + part->observations->count};
  }
  return all;
}

}  // namespace

std::vector<JobCounters> RunCounts::add(std::vector<JobCounters> readings) {
  std::map<CounterId, bool> was_busy;
  for (auto& [id, total] : totals_) {
    if (total.is_busy) was_busy[id] = std::exchange(total.is_busy, false) == true;
  }
  gauges_.clear();
  for (JobCounters& reading : readings) {
    append_all(gauges_, std::move(reading.gauges));
    for (const CounterTotal& counter : reading.counters) {
      CounterTotal& own = totals_
                              .try_emplace({counter.name, counter.source},
                                           CounterTotal{counter.name, 0, 0, counter.source})
                              .first->second;
      if (counter.source.empty()) own.total = counter.total;
      own.workers = counter.workers;
      if (counter.is_busy) own.is_busy = own.is_busy == true || *counter.is_busy;
    }
  }
  for (JobCounters& reading : readings) {
    for (CounterGrowth& growth : reading.growth) {
      const auto own = totals_.find({growth.name, growth.source});
      if (growth.source.empty() || own == totals_.end()) continue;
      own->second.total += growth.amount;
      if (!was_busy.contains(own->first)) continue;
      growth.was_busy = was_busy.at(own->first);
      growth.is_busy = own->second.is_busy == true;
    }
  }
  std::erase_if(readings, [](const JobCounters& reading) { return reading.growth.empty(); });
  return readings;
}

void RunCounts::note_start() {
  for (auto& [id, total] : totals_) total.workers = 0;
}

std::vector<CounterTotal> RunCounts::totals() const {
  return mapped(totals_, [](const auto& entry) { return entry.second; });
}

std::vector<GaugeReading> RunCounts::gauges() const {
  std::map<std::string_view, std::vector<const GaugeReading*>> by_name;
  for (const GaugeReading& gauge : gauges_) {
    if (gauge.value.number() && (by_name.size() < max_run_gauges || by_name.contains(gauge.name)))
      by_name[gauge.name].push_back(&gauge);
  }
  return mapped(by_name, [](const auto& entry) { return combined_gauge(entry.second); });
}

}  // namespace gwatt::app
