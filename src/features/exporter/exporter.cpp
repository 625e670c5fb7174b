#include "features/exporter/exporter.hpp"

#include <algorithm>

#include "features/exporter/readings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t most_ended_accounts = 1000;
constexpr double greatest_lateness = 5;

constexpr MetricFamily sample_time{series::sample_time, "gauge", "When the last sample was taken"};
constexpr MetricFamily sample_interval{series::sample_interval, "gauge", "Time between samples"};
constexpr MetricFamily sample_duration{"gwatt_sample_duration_seconds", "gauge",
                                       "How long the last sample took"};
constexpr MetricFamily sample_fresh{"gwatt_sample_fresh", "gauge",
                                    "0 while there is no sample, or the next is overdue, else 1"};
constexpr MetricFamily samples{"gwatt_samples_total", "counter", "Samples taken"};
constexpr MetricFamily expected{series::gpus_expected, "gauge", "GPUs that the host should have"};
constexpr MetricFamily present{series::gpus_present, "gauge",
                               "GPUs that are neither lost nor stalled"};
constexpr MetricFamily start_time{series::start_time, "gauge", "When the exporter began"};
constexpr MetricFamily dropped{"gwatt_exporter_dropped_accounts_total", "counter",
                               "Ended jobs' counters that went early, because there were too many"};

void leave_out_commands(Snapshot& snapshot) {
  for (Gpu& gpu : snapshot.gpus) {
    for (Process& process : gpu.processes.items) {
      process[ProcessField::command] = Reason::no_permission;
    }
  }
}

SampleTime time_of(const Tick& tick) {
  // Finer than a snapshot's time, so that no two exporters' counters have the same start.
  const double wall_time =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  if (tick.reading_seconds) return {tick.time, wall_time - *tick.reading_seconds};
  // A log without times is timed by its arrival, as from a live pipe.
  return {tick.clock.has_dates ? tick.time : os::to_seconds(os::Clock::now().time_since_epoch()),
          tick.snapshot.time.number_or(wall_time)};
}

bool is_present(const Gpu& gpu) { return gpu.is(GpuState::ok) || gpu.is(GpuState::asleep); }

}  // namespace

void Exporter::add(Tick tick) {
  const OwnCost cost = OwnCost::read();
  Snapshot& snapshot = tick.snapshot;
  leave_out_commands(snapshot);
  if (options_.hostname.present()) snapshot.hostname = options_.hostname;
  const SampleTime now = time_of(tick);
  if (!snapshot.time.present()) snapshot.time = now.unix_time;

  const std::lock_guard lock(mutex_);
  if (newest_ && is_another_host(newest_->snapshot, snapshot)) counters_.clear();
  const double seconds = newest_ ? now.time - newest_->time.time : 0;
  const double longest_step = 3 * std::max(options_.interval, tick.usual_step) + 2;
  for (auto& [index, counters] : counters_) {
    if (!contains(snapshot.gpus, index, &Gpu::index)) counters.usage.close_accounts();
  }
  for (const Gpu& gpu : snapshot.gpus) {
    GpuCounters& counters = counters_[gpu.index()];
    counters.usage.add(gpu, now, longest_step);
    counters.faults.add(gpu, seconds <= longest_step ? seconds : 0);
  }
  for (const XidEvent& event : snapshot.events) counters_[event.gpu].faults.add(event);
  recent_.add(snapshot, now.time);
  most_gpus_seen_ = std::max(most_gpus_seen_, snapshot.gpus.size());
  ++samples_;
  newest_ = {std::move(snapshot), now, tick.reading_seconds, cost};
  forget_ended(newest_->time.time);
  taken_ = os::Clock::now();
  is_withdrawn_ = false;
  metrics_ = json_ = nullptr;
}

void Exporter::forget_ended(double now) {
  std::vector<double> ended;
  for (auto& [index, counters] : counters_) {
    counters.usage.forget_ended_before(now - options_.linger);
    counters.usage.list_ended(ended);
  }
  if (ended.size() <= most_ended_accounts) return;
  const auto first_to_stay = ended.end() - most_ended_accounts;
  std::ranges::nth_element(ended, first_to_stay);
  for (auto& [index, counters] : counters_) {
    dropped_accounts_ += static_cast<double>(counters.usage.forget_ended_before(*first_to_stay));
  }
}

void Exporter::keep_the_last() {
  const std::lock_guard lock(mutex_);
  is_final_ = true;
}

void Exporter::set_programs_text(std::string text) {
  const std::lock_guard lock(mutex_);
  if (text == programs_text_) return;
  programs_text_ = std::move(text);
  metrics_ = nullptr;
}

std::optional<double> Exporter::age() const {
  const std::lock_guard lock(mutex_);
  return newest_ ? std::optional(os::to_seconds(os::Clock::now() - taken_)) : std::nullopt;
}

bool Exporter::is_fresh() const {
  const std::lock_guard lock(mutex_);
  return newest_ && !is_overdue();
}

bool Exporter::is_overdue() const {
  return !is_final_ &&
         os::to_seconds(os::Clock::now() - taken_) > 2 * options_.interval + greatest_lateness;
}

void Exporter::withdraw_if_overdue() {
  if (!newest_ || !is_overdue() || std::exchange(is_withdrawn_, true)) return;
  Snapshot& snapshot = newest_->snapshot;
  for (Gpu& gpu : snapshot.gpus) {
    if (!gpu.is(GpuState::lost)) gpu.set_state(GpuState::stalled);
  }
  for (const HostField field : all_fields<HostField>()) {
    if (snapshot.host[field].number()) snapshot.host[field] = Reason::stalled;
  }
  snapshot.host.rails.clear();
  snapshot.host.sensors.clear();
  newest_->cost = {};
  metrics_ = json_ = nullptr;
}

std::shared_ptr<const std::string> Exporter::metrics() {
  const std::lock_guard lock(mutex_);
  withdraw_if_overdue();
  if (!metrics_) metrics_ = std::make_shared<const std::string>(collect().text(programs_text_));
  return metrics_;
}

SampleSet Exporter::collect() const {
  SampleSet out;
  write_own(out);
  if (newest_) {
    const Snapshot& snapshot = newest_->snapshot;
    add_readings(snapshot, out);
    for (const Gpu& gpu : snapshot.gpus) {
      const GpuCounters& counters = counters_.at(gpu.index());
      counters.usage.write(gpu, out);
      counters.faults.write(gpu, out);
    }
    for (const auto& [index, counters] : counters_) counters.usage.write_accounts(out);
    if (options_.dcgm) add_dcgm_series(snapshot, *options_.dcgm, out);
  }
  return out;
}

void Exporter::write_own(SampleSet& out) const {
  out.add(start_time, {}, start_time_);
  out.add(sample_interval, {}, options_.interval);
  out.add(sample_fresh, {}, newest_ && !is_withdrawn_ ? 1 : 0);
  out.add(samples, {}, samples_);
  out.add(dropped, {}, dropped_accounts_);
  out.add(expected, {}, static_cast<double>(std::max(options_.expected_gpus, most_gpus_seen_)));
  if (!newest_) return;
  out.add(present, {},
          static_cast<double>(std::ranges::count_if(newest_->snapshot.gpus, is_present)));
  out.add(sample_time, {}, rounded(newest_->time.unix_time, 1000).number());
  out.add(
      sample_duration, {},
      newest_->reading_seconds ? rounded(*newest_->reading_seconds, 1e6).number() : std::nullopt);
  newest_->cost.write(out);
}

std::shared_ptr<const std::string> Exporter::snapshot_json() {
  const std::lock_guard lock(mutex_);
  withdraw_if_overdue();
  if (newest_ && !json_) {
    json_ = std::make_shared<const std::string>(gwatt::snapshot_json(newest_->snapshot) + "\n");
  }
  return json_;
}

std::optional<Summary> Exporter::summary() const {
  const std::lock_guard lock(mutex_);
  if (!newest_) return std::nullopt;
  std::optional<Summary> summary = recent_.summary(newest_->snapshot);
  if (summary && is_overdue())
    summary->notes.emplace_back("No sample has come since this one's end");
  return summary;
}

}  // namespace gwatt::app
