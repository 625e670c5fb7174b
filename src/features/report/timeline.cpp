#include "features/report/timeline.hpp"

#include <algorithm>

namespace gwatt::app {
namespace {

constexpr double most_buckets = 2048;
constexpr std::size_t most_stretches = 2000;
constexpr std::size_t most_events = 200;

void append(std::vector<Timeline::Bucket>& buckets, const Timeline::Bucket& next) {
  if (buckets.empty() || buckets.back().index < next.index) {
    buckets.push_back(next);
    return;
  }
  Timeline::Bucket& last = buckets.back();
  last.least = std::min(last.least, next.least);
  last.most = std::max(last.most, next.most);
  last.sum += next.sum;
  last.count += next.count;
}

}  // namespace

void Timeline::reach(double time) {
  length_ = std::max(length_, time);
  while (length_ >= most_buckets * step_) {
    step_ *= 2;
    for (auto& [key, series] : series_) {
      for (Bucket bucket : std::exchange(series.buckets, {})) {
        bucket.index /= 2;
        append(series.buckets, bucket);
      }
    }
  }
}

void Timeline::add(const Key& key, double time, const Value& value) {
  const auto number = value.number();
  if (!number) {
    if (const auto found = series_.find(key); found != series_.end())
      found->second.is_broken = true;
    return;
  }
  reach(time);
  Series& series = series_[key];
  append(series.buckets, {static_cast<std::uint32_t>(std::max(time, 0.0) / step_),
                          std::exchange(series.is_broken, false), *number, *number, *number, 1});
}

void Timeline::break_every_line() {
  for (auto& [key, series] : series_) series.is_broken = true;
}

void Timeline::add_section(const Stretch& stretch) {
  const auto join_or_add = [this](const Stretch& next) {
    const auto [latest, is_new] = latest_section_.try_emplace(next.name);
    if (!is_new && next.begin - sections_[latest->second].end < shortest_pause_) {
      sections_[latest->second].end = next.end;
      return;
    }
    latest->second = sections_.size();
    sections_.push_back(next);
  };
  reach(stretch.end);
  join_or_add(stretch);
  while (sections_.size() > std::max(most_stretches, latest_section_.size())) {
    shortest_pause_ = std::max(2 * shortest_pause_, step_ / 2);
    latest_section_.clear();
    for (const Stretch& earlier : std::exchange(sections_, {})) join_or_add(earlier);
  }
}

void Timeline::add_event(Event event) {
  if (events_.size() < most_events) events_.push_back(std::move(event));
}

}  // namespace gwatt::app
