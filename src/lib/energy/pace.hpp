#pragma once

#include <algorithm>

#include "lib/model/run_events.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::energy {

/// When to take the next power sample. Reading a counter takes NVIDIA's driver 2.6 ms, so samples
/// come quickly only just after a window's edge, where they find the moment of the counter's step.
class Pace {
 public:
  /// Long enough for every counter to step once.
  static constexpr os::Duration settling_time = std::chrono::milliseconds(125);
  /// What Query::interval should be: it bounds the wait for a silent driver.
  static constexpr os::Duration patience = std::chrono::milliseconds(250);

  /// `with_counters` is the interval where every GPU's sensor has a counter.
  explicit Pace(os::Duration with_counters) : with_counters_(with_counters) {}

  void set_interval(os::Duration with_counters) { with_counters_ = with_counters; }

  void note_edge(os::Instant now) {
    // A program with many windows a second gets the steady pace most of the time.
    if (now >= hurry_until_ + 3 * settling_time) hurry_until_ = now + settling_time;
  }

  void note_sample(const PowerSample& sample, os::Instant taken_at) {
    const auto needs_integration = [](const PowerReading& reading) {
      return reading.power.present() && !reading.energy.present();
    };
    integrates_ = std::ranges::any_of(sample.gpus, needs_integration) ||
                  std::ranges::any_of(sample.host, needs_integration);
    last_ = taken_at;
  }

  [[nodiscard]] os::Instant next() const {
    using namespace std::chrono_literals;
    if (last_ < hurry_until_) return last_ + 25ms;
    return last_ + (integrates_ ? std::min<os::Duration>(100ms, with_counters_) : with_counters_);
  }

 private:
  os::Duration with_counters_;
  bool integrates_ = false;
  os::Instant last_;
  os::Instant hurry_until_;
};

}  // namespace gwatt::energy
