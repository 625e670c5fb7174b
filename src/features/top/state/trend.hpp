// The recent readings that the live screen charts, in a fixed amount of memory.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt::app {

/// The newest readings of one field. An absent one keeps its place.
class Trend {
 public:
  explicit Trend(std::size_t capacity) : capacity_(capacity) {}

  void add(const Value& reading) {
    const auto number = range_checked(reading, -1e30, 1e30).number();
    const float kept = number ? static_cast<float>(*number) : NAN;
    if (ring_.size() < capacity_) {
      ring_.push_back(kept);
    } else {
      ring_[oldest_] = kept;
      oldest_ = (oldest_ + 1) % capacity_;
    }
  }

  [[nodiscard]] std::size_t size() const { return ring_.size(); }

  /// The newest is 0 steps ago.
  [[nodiscard]] std::optional<double> ago(std::size_t steps) const {
    if (steps >= ring_.size()) return std::nullopt;
    const float kept = ring_[(oldest_ + ring_.size() - 1 - steps) % ring_.size()];
    return std::isnan(kept) ? std::nullopt : std::optional<double>(kept);
  }

  [[nodiscard]] double peak() const {
    float highest = 0;
    for (const float kept : ring_) highest = std::fmax(highest, kept);
    return highest;
  }

 private:
  std::size_t capacity_;
  std::vector<float> ring_;
  std::size_t oldest_ = 0;
};

/// What the live screen charts of a GPU or a process.
struct Trends {
  explicit Trends(std::size_t capacity) : util(capacity), memory(capacity), power(capacity) {}

  void add(const Value& percent, const Value& mebibytes, const Value& watts) {
    util.add(percent);
    memory.add(mebibytes);
    power.add(watts);
  }

  Trend util, memory, power;
};

}  // namespace gwatt::app
