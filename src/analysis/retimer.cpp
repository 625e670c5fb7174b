#include "analysis/retimer.hpp"

namespace gwatt::analysis {
namespace {

constexpr std::size_t most_held_gpus = 4096;
constexpr double coarsest_resolution = 60;  // A spreadsheet may drop the seconds.

}  // namespace

void Retimer::add(Snapshot snapshot) {
  const double time = time_of(snapshot);
  for (XidEvent& event : snapshot.events) event.time = has_dates() ? event.time + shift_ : time;
  for (RunEvent& event : snapshot.run_events) {
    std::visit([&](auto& content) { content.time += shift_; }, event);
  }
  if (time > time_ || held_.size() * (snapshot.gpus.size() + 1) > most_held_gpus) release(time);
  time_ = time;
  held_.push_back(std::move(snapshot));
}

double Retimer::time_of(const Snapshot& snapshot) {
  const auto own = snapshot.time.number();
  if (!has_dates_) {
    has_dates_ = own.has_value();
    return own.value_or(0);
  }
  if (!has_dates()) return time_ + interval_.value_or(1);
  if (!own) return time_;
  const double usual = spacing_.usual();
  if (*own + shift_ < time_ - std::max(usual, 1.0)) shift_ = time_ + usual - *own;
  const double time = std::max(*own + shift_, time_);
  spacing_.add(time - time_);
  return time;
}

void Retimer::release(double next_time) {
  const double room = next_time - time_;
  const bool before_a_gap = room > std::min(4 * spacing_.usual(), coarsest_resolution);
  const double step = (before_a_gap ? 1 : room) / static_cast<double>(held_.size());
  double position = 0;
  for (Snapshot& snapshot : held_)
    use_(std::move(snapshot), std::min(time_ + step * position++, next_time));
  held_.clear();
}

}  // namespace gwatt::analysis
