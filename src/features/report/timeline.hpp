#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt::app {

enum class ChartKind : std::uint8_t { gpu_util, power, mem_used, gpu_clock, temp, counter };

/// Readings over time, in a fixed amount of memory: when the buckets run out, each two become one,
/// and keep their extremes. Times are seconds since the summary's start.
class Timeline {
 public:
  struct Key {
    ChartKind chart = ChartKind::power;
    std::optional<int> gpu;
    std::string name = {};  ///< Of a part of the host, or of a counter.

    bool operator<(const Key& other) const {
      return std::tie(chart, gpu, name) < std::tie(other.chart, other.gpu, other.name);
    }
  };

  struct Bucket {
    std::uint32_t index = 0;
    bool follows_a_break = false;
    double least = 0, most = 0, sum = 0, count = 0;

    [[nodiscard]] double mean() const { return sum / count; }
  };

  struct Series {
    std::vector<Bucket> buckets;  ///< Only those that have readings.
    bool is_broken = false;
  };

  struct Stretch {
    std::string name;
    double begin = 0, end = 0;
  };

  struct Event {
    double time = 0;
    std::optional<int> gpu;
    std::string text;
  };

  /// An absent value breaks the line. Times must not go back.
  void add(const Key& key, double time, const Value& value);
  void break_every_line();

  /// When there are too many, the closest of one name are joined.
  void add_section(const Stretch& stretch);

  /// Only the first few are kept.
  void add_event(Event event);

  /// Makes room for everything up to this time.
  void reach(double time);

  [[nodiscard]] double step() const { return step_; }
  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] const std::map<Key, Series>& series() const { return series_; }
  [[nodiscard]] const std::vector<Stretch>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

 private:
  double step_ = 1.0 / 128;
  double length_ = 0;
  std::map<Key, Series> series_;
  std::vector<Stretch> sections_;
  std::map<std::string, std::size_t> latest_section_;
  double shortest_pause_ = 0;
  std::vector<Event> events_;
};

}  // namespace gwatt::app
