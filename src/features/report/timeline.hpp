// The series, sections and events that a summary's page charts over time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt::app {

enum class ChartKind : std::uint8_t {
  gpu_util,
  power,
  mem_used,
  gpu_clock,
  temp,
  cpu_util,
  ram_used,
  counter,
  energy_per_unit,
  gauge
};

/// A Timeline takes a fixed amount of memory: when the buckets run out, neighbours are merged and
/// keep their extremes. Times are seconds since the summary's start.
class Timeline {
 public:
  struct Key {
    ChartKind chart = ChartKind::power;
    std::optional<int> gpu;
    std::string name = {};  ///< Names a part of the host, a counter or a gauge.

    auto operator<=>(const Key&) const = default;
  };

  struct Bucket {
    std::uint32_t index = 0;
    bool follows_break = false;
    double min = 0, max = 0, sum = 0, count = 0;

    [[nodiscard]] double mean() const { return sum / count; }
  };

  struct Series {
    std::vector<Bucket> buckets;  ///< Only buckets with readings are stored.
    bool is_broken = false;
  };

  struct SectionSpan {
    std::string name;
    double begin = 0, end = 0;
  };

  struct Event {
    double time = 0;
    std::optional<int> gpu;
    std::string text;
  };

  Timeline() = default;
  /// It keeps this many times as many buckets and sections as a page needs.
  explicit Timeline(std::size_t detail) : detail_(detail) {}

  /// An absent value breaks the line. Times must not go back.
  void add(const Key& key, double time, const Value& value);
  void break_every_line() {
    for (auto& [key, series] : series_) series.is_broken = true;
  }

  /// Renames the series of counters, and drops those that `names` lacks.
  void rename_counters(const std::map<std::string, std::string>& names);

  /// When there are too many spans, the closest ones of the same name are joined.
  void add_section(const SectionSpan& span);

  /// Only the first 200 events are kept.
  void add_event(Event event);

  /// Makes room for everything up to this time.
  void reach(double time);

  [[nodiscard]] double step() const { return step_; }
  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] const std::map<Key, Series>& series() const { return series_; }
  [[nodiscard]] const std::vector<SectionSpan>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

 private:
  std::size_t detail_ = 1;
  double step_ = 1.0 / 128;
  double length_ = 0;
  std::map<Key, Series> series_;
  std::vector<SectionSpan> sections_;
  std::map<std::string, std::size_t> latest_section_;
  double merge_distance_ = 0;
  std::vector<Event> events_;
};

}  // namespace gwatt::app
