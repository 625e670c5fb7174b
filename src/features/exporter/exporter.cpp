#include "features/exporter/exporter.hpp"

#include "pipeline/privacy.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_ended_accounts = 1000;
constexpr double max_lateness_seconds = 5;

SampleTime time_of(const Tick& tick) {
  // This is finer than a snapshot's time, so that no two exporters' counters share a start time.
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
  SampleSet resource_usage = read_resource_usage();
  Snapshot& snapshot = tick.snapshot;
  redact_commands(snapshot);
  if (options_.hostname.present()) snapshot.hostname = options_.hostname;
  const SampleTime now = time_of(tick);
  if (!snapshot.time.present()) snapshot.time = now.unix_time;

  const std::lock_guard lock(mutex_);
  if (latest_ && is_another_host(latest_->snapshot, snapshot)) counters_.clear();
  const double seconds = latest_ ? now.time - latest_->time.time : 0;
  const double max_step_seconds = 3 * std::max(options_.interval, tick.usual_step) + 2;
  for (auto& [index, counters] : counters_) {
    if (!contains(snapshot.gpus, index, &Gpu::index)) counters.usage.close();
  }
  for (const Gpu& gpu : snapshot.gpus) {
    GpuCounters& counters = counters_[gpu.index()];
    counters.usage.add(gpu, now, max_step_seconds);
    counters.faults.add(gpu, seconds <= max_step_seconds ? seconds : 0);
  }
  for (const XidEvent& event : snapshot.events) counters_[event.gpu].faults.add(event);
  workloads_.add(tick, now.time,
                 latest_ && seconds <= max_step_seconds ? std::optional(seconds) : std::nullopt);
  recent_.add(snapshot, now.time);
  max_gpus_seen_ = std::max(max_gpus_seen_, snapshot.gpus.size());
  ++sample_count_;
  latest_ = {std::move(snapshot), now, tick.reading_seconds, std::move(resource_usage)};
  expire_ended_accounts(latest_->time.time);
  last_sample_at_ = os::Clock::now();
  is_marked_stale_ = false;
  metrics_ = json_ = nullptr;
}

void Exporter::expire_ended_accounts(double now) {
  std::vector<double> ended;
  for (auto& [index, counters] : counters_) {
    counters.usage.forget_ended_before(now - options_.linger);
    counters.usage.append_end_times(ended);
  }
  if (ended.size() <= max_ended_accounts) return;
  const auto oldest_kept = ended.end() - max_ended_accounts;
  std::ranges::nth_element(ended, oldest_kept);
  for (auto& [index, counters] : counters_) {
    dropped_accounts_ += static_cast<double>(counters.usage.forget_ended_before(*oldest_kept));
  }
}

void Exporter::keep_last_sample_fresh() {
  const std::lock_guard lock(mutex_);
  has_input_ended_ = true;
}

void Exporter::set_programs_text(std::string text) {
  const std::lock_guard lock(mutex_);
  if (text == programs_text_) return;
  programs_text_ = std::move(text);
  metrics_ = nullptr;
}

void Exporter::set_history_failing(bool is_failing) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_history_failing_, is_failing) != is_failing) metrics_ = nullptr;
}

std::optional<double> Exporter::age() const {
  const std::lock_guard lock(mutex_);
  return latest_ ? std::optional(os::to_seconds(os::Clock::now() - last_sample_at_)) : std::nullopt;
}

bool Exporter::is_fresh() const {
  const std::lock_guard lock(mutex_);
  return latest_ && !is_overdue();
}

Exporter::UnreadableGpus Exporter::unreadable_gpus() const {
  const std::lock_guard lock(mutex_);
  UnreadableGpus found;
  if (!latest_) return found;
  for (const Gpu& gpu : latest_->snapshot.gpus) {
    if (gpu.is(GpuState::unreadable)) found.indices.push_back(gpu.index());
  }
  found.are_all = !found.indices.empty() && found.indices.size() == latest_->snapshot.gpus.size();
  return found;
}

bool Exporter::is_overdue() const {
  return !has_input_ended_ && os::to_seconds(os::Clock::now() - last_sample_at_) >
                                  2 * options_.interval + max_lateness_seconds;
}

void Exporter::mark_stale_if_overdue() {
  if (!latest_ || !is_overdue() || std::exchange(is_marked_stale_, true)) return;
  Snapshot& snapshot = latest_->snapshot;
  for (Gpu& gpu : snapshot.gpus) {
    // A failure stands until a sample shows its end. Any other verdict is out of date.
    if (gpu.health() != HealthStatus::fail)
      gpu[GpuField::health] = gpu[GpuField::health_action] = gpu[GpuField::health_reason] =
          Reason::stalled;
    if (!gpu.is(GpuState::lost)) gpu.set_state(GpuState::stalled);
  }
  for (const HostField field : all_fields<HostField>()) {
    if (snapshot.host[field].number()) snapshot.host[field] = Reason::stalled;
  }
  snapshot.host.rails.clear();
  snapshot.host.sensors.clear();
  snapshot.host.cores.clear();
  snapshot.host.engines.clear();
  latest_->resource_usage = {};
  metrics_ = json_ = nullptr;
}

std::shared_ptr<const std::string> Exporter::metrics() {
  const std::lock_guard lock(mutex_);
  mark_stale_if_overdue();
  if (!metrics_)
    metrics_ = std::make_shared<const std::string>(collect().text(programs_text_, common_labels()));
  return metrics_;
}

SampleSet Exporter::collect() const {
  SampleSet out = latest_ ? latest_->resource_usage : SampleSet();
  write_exporter_series(out);
  if (!latest_) return out;
  const Snapshot& snapshot = latest_->snapshot;
  add_readings(snapshot, out);
  for (const Gpu& gpu : snapshot.gpus) {
    const GpuCounters& counters = counters_.at(gpu.index());
    counters.usage.write(gpu, out);
    counters.faults.write(gpu, out);
  }
  for (const auto& [index, counters] : counters_) counters.usage.write_accounts(out);
  if (!is_marked_stale_) workloads_.write(out);
  if (options_.dcgm) add_dcgm_series(snapshot, *options_.dcgm, out);
  return out;
}

void Exporter::write_exporter_series(SampleSet& out) const {
  out.add({series::start_time, "gauge", "When the exporter began"}, {}, start_time_);
  out.add({series::sample_interval, "gauge", "Time between samples"}, {}, options_.interval);
  out.add(
      {"gwatt_sample_fresh", "gauge", "0 while there is no sample, or the next is overdue, else 1"},
      {}, latest_ && !is_marked_stale_ ? 1 : 0);
  if (is_history_failing_)
    out.add({"gwatt_history_failing", "gauge", "1 while samples do not reach the history, else 0"},
            {}, *is_history_failing_ ? 1 : 0);
  out.add({"gwatt_samples_total", "counter", "Samples taken"}, {}, sample_count_);
  out.add({"gwatt_exporter_dropped_accounts_total", "counter",
           "Ended jobs' counters that went early, because there were too many"},
          {}, dropped_accounts_);
  out.add({series::gpus_expected, "gauge", "GPUs that the host should have"}, {},
          static_cast<double>(std::max(options_.expected_gpus, max_gpus_seen_)));
  if (!latest_) return;
  out.add({series::gpus_present, "gauge", "GPUs that are not lost, stalled or unreadable"}, {},
          static_cast<double>(std::ranges::count_if(latest_->snapshot.gpus, is_present)));
  out.add({series::sample_time, "gauge", "When the last sample was taken"}, {},
          rounded(latest_->time.unix_time, 1000).number());
  if (const auto seconds = latest_->reading_seconds)
    out.add({"gwatt_sample_duration_seconds", "gauge", "How long the last sample took"}, {},
            rounded(*seconds, 1e6).number());
}

std::shared_ptr<const std::string> Exporter::snapshot_json() {
  const std::lock_guard lock(mutex_);
  mark_stale_if_overdue();
  if (latest_ && !json_) {
    json_ = std::make_shared<const std::string>(gwatt::snapshot_json(latest_->snapshot) + "\n");
  }
  return json_;
}

std::optional<Summary> Exporter::summary() const {
  const std::lock_guard lock(mutex_);
  if (!latest_) return std::nullopt;
  std::optional<Summary> summary = recent_.summary(latest_->snapshot);
  if (summary && is_overdue())
    summary->notes.emplace_back("No sample has come since this one's end");
  return summary;
}

}  // namespace gwatt::app
