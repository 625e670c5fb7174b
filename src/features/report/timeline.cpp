#include "features/report/timeline.hpp"

namespace gwatt::app {
namespace {

constexpr double max_buckets = 2048;
constexpr std::size_t max_section_spans = 2000;
constexpr std::size_t max_events = 200;

void append(std::vector<Timeline::Bucket>& buckets, const Timeline::Bucket& next) {
  if (buckets.empty() || buckets.back().index < next.index) return buckets.push_back(next);
  Timeline::Bucket& last = buckets.back();
  last.min = std::min(last.min, next.min);
  last.max = std::max(last.max, next.max);
  last.sum += next.sum;
  last.count += next.count;
}

}  // namespace

void Timeline::reach(double time) {
  length_ = std::max(length_, time);
  while (length_ >= max_buckets * static_cast<double>(detail_) * step_) {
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

void Timeline::rename_counters(const std::map<std::string, std::string>& names) {
  for (auto& [old_key, series] : std::exchange(series_, {})) {
    Key key = old_key;
    if (key.chart == ChartKind::counter || key.chart == ChartKind::energy_per_unit) {
      if (!names.contains(key.name)) continue;
      key.name = names.at(key.name);
    }
    series_[key] = std::move(series);
  }
}

void Timeline::add_section(const SectionSpan& span) {
  const auto join_or_add = [this](const SectionSpan& next) {
    const auto [latest, is_new] = latest_section_.try_emplace(next.name);
    if (!is_new && next.begin - sections_[latest->second].end < merge_distance_) {
      sections_[latest->second].end = next.end;
      return;
    }
    latest->second = sections_.size();
    sections_.push_back(next);
  };
  reach(span.end);
  join_or_add(span);
  while (sections_.size() > std::max(max_section_spans * detail_, latest_section_.size())) {
    merge_distance_ = std::max(2 * merge_distance_, step_ / 2);
    latest_section_.clear();
    for (const SectionSpan& earlier : std::exchange(sections_, {})) join_or_add(earlier);
  }
}

void Timeline::add_event(Event event) {
  if (events_.size() < max_events) events_.push_back(std::move(event));
}

}  // namespace gwatt::app
