#include "analysis/retimer.hpp"

#include <algorithm>

namespace gwatt::analysis {
namespace {

constexpr std::size_t look_ahead = 2;
constexpr std::size_t most_remembered = 4096;
constexpr std::size_t most_held_bytes = 32U << 20U;
constexpr double coarsest_resolution = 60;  // A spreadsheet may drop the seconds.

std::size_t bytes_of_text(const Value& value) { return value.text() ? value.text()->size() : 0; }

template <class Field>
std::size_t bytes_of(const Record<Field>& record) {
  std::size_t bytes = sizeof record;
  for (const Field field : all_fields<Field>()) bytes += bytes_of_text(record[field]);
  return bytes;
}

std::size_t bytes_of(const Snapshot& snapshot) {
  if (!snapshot.run_events.empty()) return most_held_bytes;  // No two ticks of a run share a time.
  std::size_t bytes = bytes_of(snapshot.host) + bytes_of_text(snapshot.hostname) +
                      snapshot.events.size() * sizeof(XidEvent);
  const auto add = [&](const auto& records) {
    for (const auto& record : records) bytes += bytes_of(record);
  };
  add(snapshot.host.rails);
  add(snapshot.host.sensors);
  add(snapshot.gpus);
  for (const Gpu& gpu : snapshot.gpus) {
    add(gpu.processes.items);
    add(gpu.mig.items);
  }
  for (const std::string& notice : snapshot.notices) bytes += notice.size();
  return bytes;
}

}  // namespace

void Retimer::add(Snapshot snapshot) {
  ahead_.push_back(std::move(snapshot));
  if (ahead_.size() > look_ahead) take_next();
}

void Retimer::finish() {
  while (!ahead_.empty()) take_next();
  release(time_);
}

void Retimer::take_next() {
  Snapshot snapshot = std::move(ahead_.front());
  ahead_.pop_front();
  const std::optional<double> placed = time_of(snapshot);
  if (!placed) {
    ++left_out_;
    return;
  }
  const double time = *placed;
  for (XidEvent& event : snapshot.events) event.time = has_dates() ? event.time + shift_ : time;
  for (RunEvent& event : snapshot.run_events) {
    std::visit([&](auto& content) { content.time += shift_; }, event);
    if (auto* const counts = std::get_if<Counts>(&event)) counts->since += shift_;
  }
  if (time <= time_) held_bytes_ += bytes_of(snapshot);
  if (time > time_ || held_bytes_ >= most_held_bytes) release(time);
  time_ = time;
  held_.push_back(std::move(snapshot));
}

std::optional<double> Retimer::time_of(const Snapshot& snapshot) {
  const auto own = snapshot.time.number();
  const bool is_first = !has_dates_;
  if (is_first) has_dates_ = own.has_value();
  if (!has_dates()) return is_first ? 0 : time_ + interval_.value_or(1);
  if (!own) return time_;
  Print print{*own, 0};
  for (const Gpu& gpu : snapshot.gpus) print.second += gpu[GpuField::power].number().value_or(0);
  const double usual = spacing_.usual();
  const double step = is_first ? 0 : *own + shift_ - time_;
  if (step < -std::max(usual, 1.0)) {
    const bool is_repeat = std::ranges::find(recent_, print) != recent_.end();
    if (is_repeat || !goes_on_from(*own)) return std::nullopt;
    shift_ = time_ + usual - *own;
  } else if (step > std::max(4 * usual, 1.0) && goes_on_from(time_ - shift_)) {
    return std::nullopt;
  }
  recent_.push_back(print);
  if (recent_.size() > most_remembered) recent_.pop_front();
  if (is_first) return own;
  const double time = std::max(*own + shift_, time_);
  spacing_.add(time - time_);
  return time;
}

// Whether the snapshots ahead follow that time of the file's at the usual pace.
bool Retimer::goes_on_from(double time) const {
  const double longest = std::max(2 * spacing_.usual(), 1.0);
  return ahead_.size() == look_ahead && std::ranges::all_of(ahead_, [&](const Snapshot& next) {
           const double earlier = std::exchange(time, next.time.number().value_or(-1));
           return time >= earlier && time - earlier <= longest;
         });
}

void Retimer::release(double next_time) {
  const double room = next_time - time_;
  const bool before_a_gap = room > std::min(4 * spacing_.usual(), coarsest_resolution);
  const double step = (before_a_gap ? 1 : room) / static_cast<double>(held_.size());
  double position = 0;
  for (Snapshot& snapshot : held_)
    use_(std::move(snapshot), std::min(time_ + step * position++, next_time));
  held_.clear();
  held_bytes_ = 0;
}

}  // namespace gwatt::analysis
