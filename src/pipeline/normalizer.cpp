#include "pipeline/normalizer.hpp"

#include "lib/text/quantities.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t look_ahead = 2;
constexpr std::size_t max_fingerprints = 4096;
constexpr std::size_t max_held_bytes = 32U << 20U;
constexpr double max_time_resolution = 60;  // A spreadsheet may drop the seconds.

std::optional<double> own_time_of(const Tick& tick) {
  return tick.elapsed ? tick.elapsed : tick.snapshot.time.number();
}

std::size_t bytes_of_text(const Value& value) { return value.text() ? value.text()->size() : 0; }

template <class Field>
std::size_t bytes_of(const Record<Field>& record) {
  std::size_t bytes = sizeof record;
  for (const Field field : all_fields<Field>()) bytes += bytes_of_text(record[field]);
  return bytes;
}

std::size_t bytes_of(const Tick& tick) {
  const Snapshot& snapshot = tick.snapshot;
  if (!tick.run_events.empty()) return max_held_bytes;  // No two ticks of a run share a time.
  std::size_t bytes = bytes_of(snapshot.host) + bytes_of_text(snapshot.hostname) +
                      snapshot.events.size() * sizeof(XidEvent);
  const auto add = [&](const auto& records) {
    for (const auto& record : records) bytes += bytes_of(record);
  };
  add(snapshot.host.rails);
  add(snapshot.host.sensors);
  add(snapshot.host.cores);
  add(snapshot.host.engines);
  add(snapshot.gpus);
  for (const Gpu& gpu : snapshot.gpus) {
    add(gpu.processes.items);
    add(gpu.mig.items);
    add(gpu.allocations.items);
  }
  for (const std::string& notice : snapshot.notices) bytes += notice.size();
  return bytes;
}

}  // namespace

double LiveClock::time_of(os::Instant instant) const {
  return std::round((unix_start_ + os::to_seconds(instant - start_)) * 1e6) / 1e6;
}

void LiveClock::stamp(Tick& tick, os::Instant begun, os::Duration interval) {
  const os::Duration step = begun - std::exchange(last_begun_, begun).value_or(begun);
  tick.time = time_of(begun);
  tick.usual_step = os::to_seconds(interval);
  tick.follows_gap = step > interval * 3 / 2 + max_lateness;
  tick.reading_seconds = os::to_seconds(os::Clock::now() - begun);
}

double LiveClock::seconds_asleep() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const auto since_boot = std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
  return os::to_seconds(since_boot - os::Clock::now().time_since_epoch());
}

void LiveClock::redate(Tick& tick) {
  Snapshot& snapshot = tick.snapshot;
  const double time = std::round((tick.time + seconds_asleep() - asleep_at_start_) * 1000) / 1000;
  const double skew = snapshot.time.number_or(time) - time;
  if (std::abs(skew - std::exchange(skew_, skew)) > 1) {
    snapshot.notices.push_back("The machine's clock stepped. It is now " +
                               text::duration(std::abs(skew)) +
                               (skew > 0 ? " ahead of" : " behind") + " the recording's times");
  }
  snapshot.time = time;
  for (XidEvent& event : snapshot.events)
    if (std::abs(skew) > 1) event.time = time;
}

void Normalizer::add(Tick tick) {
  if (options_.is_immediate) {
    time_ = time_of(tick).value_or(time_);
    return emit(std::move(tick), time_);
  }
  lookahead_.push_back(std::move(tick));
  if (lookahead_.size() > look_ahead) take_next();
}

void Normalizer::finish() {
  while (!lookahead_.empty()) take_next();
  emit_held(time_);
}

void Normalizer::take_next() {
  Tick tick = std::move(lookahead_.front());
  lookahead_.pop_front();
  const std::optional<double> placed = time_of(tick);
  if (!placed) {
    ++clock_.left_out;
    return;
  }
  const double time = *placed;
  for (XidEvent& event : tick.snapshot.events)
    event.time = clock_.has_dates ? event.time + shift_ : time;
  for (RunEvent& event : tick.run_events) {
    std::visit([&](auto& content) { content.time += shift_; }, event);
    if (auto* const counts = std::get_if<CounterDeltas>(&event)) counts->since += shift_;
  }
  if (time <= time_) held_bytes_ += bytes_of(tick);
  if (time > time_ || held_bytes_ >= max_held_bytes) emit_held(time);
  time_ = time;
  held_.push_back(std::move(tick));
}

// Returns nothing for a snapshot that is left out.
std::optional<double> Normalizer::time_of(const Tick& tick) {
  const Snapshot& snapshot = tick.snapshot;
  const std::optional<double> own = own_time_of(tick);
  // A file may begin in the middle of a snapshot, after its time.
  const auto later_times = static_cast<std::size_t>(std::ranges::count_if(
      lookahead_, [](const Tick& next) { return own_time_of(next).has_value(); }));
  if (is_first_ && !own && later_times == look_ahead) return std::nullopt;
  const bool is_first = std::exchange(is_first_, false);
  if (is_first) {
    // One date above all the snapshots does not time them.
    has_own_times_ = own && (later_times > 0 || lookahead_.empty());
    clock_.has_dates = has_own_times_ && !tick.elapsed;
    clock_.has_seconds = has_own_times_ || options_.interval;
  }
  if (!has_own_times_) return is_first ? 0 : time_ + options_.interval.value_or(1);
  if (!own) return time_;
  if (options_.is_immediate) return immediate_time_of(*own);

  Fingerprint fingerprint{*own, 0};
  for (const Gpu& gpu : snapshot.gpus) fingerprint.second += gpu[GpuField::power].number_or(0);
  const double usual = own_spacing_.usual();
  const double step = is_first ? 0 : *own + shift_ - time_;
  if (step < -std::max(usual, 1.0)) {
    if (contains(recent_, fingerprint) || !continues_from(*own)) return std::nullopt;
    shift_ = time_ + usual - *own;
    clock_.went_back = true;
  } else if (step > std::max(4 * usual, 1.0) && continues_from(time_ - shift_)) {
    return std::nullopt;
  }
  recent_.push_back(fingerprint);
  if (recent_.size() > max_fingerprints) recent_.pop_front();
  if (is_first) return own;
  const double time = std::max(*own + shift_, time_);
  own_spacing_.add(time - time_);
  return time;
}

// One snapshot from the past may be a stray. A second that follows it shows that the clock stepped.
double Normalizer::immediate_time_of(double own_time) {
  const double step = own_time - std::exchange(last_own_time_, own_time);
  const bool is_behind = own_time + shift_ < time_ - 1;
  if (std::exchange(was_behind_, is_behind) && is_behind && step > 0) {
    shift_ = time_ + 2 * step - own_time;
    clock_.went_back = true;
  }
  return std::max(time_, own_time + shift_);
}

// Returns whether the next snapshots follow that time of the file's at the usual pace.
bool Normalizer::continues_from(double time) const {
  const double max_step = std::max(2 * own_spacing_.usual(), 1.0);
  return lookahead_.size() == look_ahead && std::ranges::all_of(lookahead_, [&](const Tick& next) {
           const double earlier = std::exchange(time, own_time_of(next).value_or(-1));
           return time >= earlier && time - earlier <= max_step;
         });
}

void Normalizer::emit_held(double next_time) {
  const double room = next_time - time_;
  const bool before_a_gap = room > std::min(4 * own_spacing_.usual(), max_time_resolution);
  const double step = (before_a_gap ? 1 : room) / static_cast<double>(held_.size());
  double position = 0;
  for (Tick& tick : held_) emit(std::move(tick), std::min(time_ + step * position++, next_time));
  held_.clear();
  held_bytes_ = 0;
}

void Normalizer::emit(Tick tick, double time) {
  renumber_gpus(tick.snapshot);
  tick.time = time;
  tick.follows_gap = spacing_.add(time - std::exchange(emitted_at_, time).value_or(time));
  tick.usual_step = spacing_.usual();
  tick.clock = clock_;
  sink_->add(std::move(tick));
}

void Normalizer::renumber_gpus(Snapshot& snapshot) {
  constexpr std::size_t max_remembered = 1024;
  const auto is_known = [&](const Gpu& gpu) {
    return index_by_key_.contains(gpu[GpuField::uuid].text_or(""));
  };
  const bool brings_uuids = !has_uuids_ && std::ranges::any_of(snapshot.gpus, [](const Gpu& gpu) {
    return gpu[GpuField::uuid].present();
  });
  has_uuids_ = has_uuids_ || brings_uuids;
  // The logs of two hosts may have been joined.
  const bool is_other_host = std::exchange(hostname_, snapshot.hostname) != snapshot.hostname &&
                             !snapshot.gpus.empty() &&
                             std::ranges::none_of(snapshot.gpus, is_known);
  if (is_other_host || brings_uuids) {
    index_by_key_.clear();
    taken_indices_.clear();
  }
  for (Gpu& gpu : snapshot.gpus) {
    const std::string* const uuid = gpu[GpuField::uuid].text();
    // nvidia-smi's tables have only the address. The partitions of an AMD GPU share theirs.
    const std::string* const address = gpu[GpuField::pci_address].text();
    const bool has_own_address =
        !has_uuids_ && address != nullptr &&
        std::ranges::count_if(snapshot.gpus, [&](const Gpu& other) {
          return other[GpuField::pci_address] == gpu[GpuField::pci_address];
        }) == 1;
    const std::string* const key = has_own_address ? address : uuid;
    if (key == nullptr) continue;
    auto known = index_by_key_.find(*key);
    if (known == index_by_key_.end() && index_by_key_.size() < max_remembered) {
      const int index =
          taken_indices_.contains(gpu.index()) ? *taken_indices_.rbegin() + 1 : gpu.index();
      taken_indices_.insert(index);
      known = index_by_key_.emplace(*key, index).first;
    }
    if (known != index_by_key_.end()) gpu[GpuField::gpu] = known->second;
  }
}

}  // namespace gwatt::app
