#include "fleet/exporter/exporter.hpp"

#include <algorithm>

#include "fleet/exporter/readings.hpp"
#include "lib/text/json.hpp"

namespace gwatt::fleet {
namespace {

constexpr std::size_t most_ended_accounts = 1000;
constexpr double greatest_lateness = 5;

constexpr Family sample_time{series::sample_time, "gauge", "When the last sample was taken"};
constexpr Family sample_interval{series::sample_interval, "gauge", "Time between samples"};
constexpr Family sample_duration{"gwatt_sample_duration_seconds", "gauge",
                                 "How long the last sample took"};
constexpr Family sample_fresh{"gwatt_sample_fresh", "gauge",
                              "0 while there is no sample, or the next is overdue, else 1"};
constexpr Family samples{"gwatt_samples_total", "counter", "Samples taken"};
constexpr Family expected{series::gpus_expected, "gauge", "GPUs that the host should have"};
constexpr Family present{series::gpus_present, "gauge", "GPUs that are neither lost nor stalled"};
constexpr Family start_time{series::start_time, "gauge", "When the exporter began"};
constexpr Family dropped{"gwatt_exporter_dropped_accounts_total", "counter",
                         "Ended jobs' counters that went early, because there were too many"};

void leave_out_commands(Snapshot& snapshot) {
  for (Gpu& gpu : snapshot.gpus) {
    for (Process& process : gpu.processes.items) {
      process[ProcessField::command] = Reason::no_permission;
    }
  }
}

bool is_present(const Gpu& gpu) { return gpu.is(GpuState::ok) || gpu.is(GpuState::asleep); }

}  // namespace

void Exporter::add(Sample sample) {
  Snapshot& snapshot = sample.snapshot;
  leave_out_commands(snapshot);
  const std::lock_guard lock(mutex_);
  if (newest_ && is_another_host(newest_->snapshot, snapshot)) books_.clear();
  if (newest_) sample.tick.time = std::max(sample.tick.time, newest_->tick.time);
  const double seconds = newest_ ? sample.tick.time - newest_->tick.time : 0;
  // A log has a pace of its own.
  if (!sample.duration) spacing_.add(seconds);
  const double longest_step = 3 * std::max(options_.interval, spacing_.usual()) + 2;
  for (auto& [index, books] : books_) {
    if (std::ranges::count(snapshot.gpus, index, &Gpu::index) == 0) books.usage.close_accounts();
  }
  for (const Gpu& gpu : snapshot.gpus) {
    Books& books = books_[gpu.index()];
    books.usage.add(gpu, sample.tick, longest_step);
    books.incidents.add(gpu, seconds <= longest_step ? seconds : 0);
  }
  for (const XidEvent& event : snapshot.events) books_[event.gpu].incidents.add(event);
  recent_.add(snapshot, sample.tick.time);
  most_gpus_seen_ = std::max(most_gpus_seen_, snapshot.gpus.size());
  ++samples_;
  newest_ = std::move(sample);
  forget_ended(newest_->tick.time);
  taken_ = os::Clock::now();
  is_withdrawn_ = false;
  metrics_ = json_ = nullptr;
}

void Exporter::forget_ended(double now) {
  std::vector<double> ended;
  for (auto& [index, books] : books_) {
    books.usage.forget_ended_before(now - options_.linger);
    books.usage.list_ended(ended);
  }
  if (ended.size() <= most_ended_accounts) return;
  const auto first_to_stay = ended.end() - most_ended_accounts;
  std::ranges::nth_element(ended, first_to_stay);
  for (auto& [index, books] : books_) {
    dropped_accounts_ += static_cast<double>(books.usage.forget_ended_before(*first_to_stay));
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
  if (metrics_) return metrics_;
  Families out;
  write_own(out);
  if (newest_) {
    const Snapshot& snapshot = newest_->snapshot;
    add_readings(snapshot, out);
    for (const Gpu& gpu : snapshot.gpus) {
      const Books& books = books_.at(gpu.index());
      books.usage.write(gpu, out);
      books.incidents.write(gpu, out);
    }
    for (const auto& [index, books] : books_) books.usage.write_accounts(out);
    if (options_.dcgm) add_dcgm_series(snapshot, *options_.dcgm, out);
  }
  metrics_ = std::make_shared<const std::string>(out.text(programs_text_));
  return metrics_;
}

void Exporter::write_own(Families& out) const {
  out.add(start_time, {}, start_time_);
  out.add(sample_interval, {}, options_.interval);
  out.add(sample_fresh, {}, newest_ && !is_withdrawn_ ? 1 : 0);
  out.add(samples, {}, samples_);
  out.add(dropped, {}, dropped_accounts_);
  out.add(expected, {}, static_cast<double>(std::max(options_.expected_gpus, most_gpus_seen_)));
  if (!newest_) return;
  out.add(present, {},
          static_cast<double>(std::ranges::count_if(newest_->snapshot.gpus, is_present)));
  out.add(sample_time, {}, rounded(newest_->tick.unix_time, 1000).number());
  out.add(sample_duration, {}, newest_->duration);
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

std::optional<analysis::Summary> Exporter::summary() const {
  const std::lock_guard lock(mutex_);
  if (!newest_) return std::nullopt;
  std::optional<analysis::Summary> summary = recent_.summary(newest_->snapshot);
  if (summary && is_overdue())
    summary->notes.emplace_back("No sample has come since this one's end");
  return summary;
}

}  // namespace gwatt::fleet
