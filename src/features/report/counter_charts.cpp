#include "features/report/counter_charts.hpp"

#include "features/report/found_counters.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_rate_charts = 100, max_energy_charts = 16;
// Over a shorter time, as between the last tick and the exit, a rate is only noise.
constexpr double min_rate_seconds = 0.2;
constexpr double min_energy_seconds = 1, min_server_energy_seconds = 5;

}  // namespace

void CounterCharts::add_rates(const Progress& progress, bool is_baseline, const Periods& periods,
                              double origin) {
  if (is_baseline) rates_.clear();
  const double seconds = is_baseline ? 0 : progress.time - read_at_;
  const double middle = progress.time - seconds / 2;
  read_at_ = is_baseline ? progress.time : std::max(progress.time, read_at_);
  for (const CounterTotal& counter : progress.counters) {
    const CounterId id{counter.name, counter.source};
    if (rates_.size() == max_rate_charts && !rates_.contains(id)) continue;
    RateSeries& series = rates_[id];
    const double growth = counter.total - std::exchange(series.total, counter.total);
    if (counter.is_busy) series.smoothed.add(read_at_, counter.total, {}, 1, counter.is_busy);
    if (seconds < min_rate_seconds || !periods.contains_time(middle)) continue;
    // A server's counter may jump as each request ends.
    timeline_->add(
        {ChartKind::counter, std::nullopt, counter_key(id)}, middle - origin,
        counter.is_busy ? series.smoothed.per_second() : std::max(growth, 0.0) / seconds);
  }
}

void CounterCharts::add_energy(const CounterId& id, const Mark& first, const Mark& newest,
                               double origin) {
  if (counts_time(id.name) || (energies_.size() == max_energy_charts && !energies_.contains(id)))
    return;
  EnergySeries& series = energies_[id];
  const Timeline::Key key{ChartKind::energy_per_unit, std::nullopt, counter_key(id)};
  if (std::exchange(series.first, first.edge) != first.edge) {
    timeline_->add(key, 0, {});
    series.charted = first;
  }
  const double seconds = newest.edge->time - series.charted.edge->time;
  if (newest.units <= series.charted.units ||
      seconds < (is_from_server(id.source) ? min_server_energy_seconds : min_energy_seconds))
    return;
  const Mark from = std::exchange(series.charted, newest);
  energy::WindowAccumulator window;
  sensors_->add_window(window, *from.edge, *newest.edge);
  energy::Measurement measurement = sensors_->measure(window);
  energy::attribute(measurement, energy::find_job_gpus(measurement, scope_()));
  const Value joules =
      measurement.gpus.empty() ? measurement.widest().energy : measurement.job.energy;
  timeline_->add(key, newest.edge->time - seconds / 2 - origin,
                 energy::per(joules, newest.units - from.units));
}

}  // namespace gwatt::app
