#include "features/report/gauge_history.hpp"

namespace gwatt::app {

void GaugeHistory::add(const Progress& progress, const Periods& periods, Timeline& timeline,
                       double origin) {
  constexpr std::size_t max_gauges = 32;
  const double time = std::max(progress.time, time_.value_or(progress.time));
  const double seconds = periods.overlap(std::exchange(time_, time).value_or(time), time);
  const bool is_inside = periods.contains_time(time);
  for (const auto& [name, gauge] : gauges_) {
    if (!contains(progress.gauges, name, &GaugeReading::name))
      timeline.add({ChartKind::gauge, std::nullopt, name}, 0, {});
  }
  for (const GaugeReading& reading : progress.gauges) {
    if (gauges_.size() == max_gauges && !gauges_.contains(reading.name)) continue;
    Gauge& gauge = gauges_[reading.name];
    double value = reading.value.number_or(0), weight = seconds;
    if (const auto now = reading.observations) {
      auto before = std::exchange(gauge.observed, now).value_or(GaugeReading::Observations());
      if (now->count < before.count) before = {};
      weight = now->count - before.count;
      if (weight <= 0 || seconds <= 0) continue;
      value = (now->sum - before.sum) / weight;
    }
    if (!is_inside) continue;
    gauge.mean.add(value, weight);
    gauge.min = std::min(gauge.min, value);
    gauge.max = std::max(gauge.max, value);
    timeline.add({ChartKind::gauge, std::nullopt, reading.name}, time - origin, value);
  }
}

std::vector<GaugeSummary> GaugeHistory::summaries() const {
  std::vector<GaugeSummary> all;
  for (const auto& [name, gauge] : gauges_) {
    if (gauge.mean.value().present())
      all.push_back({name, gauge.observed.has_value(), gauge.mean.value(), gauge.min, gauge.max});
  }
  return all;
}

}  // namespace gwatt::app
