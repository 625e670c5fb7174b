// Decides when to take the next power sample.
#pragma once

#include <algorithm>

#include "lib/model/power_sample.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::energy {

/// Reading a counter takes NVIDIA's driver 2.6 ms. So samples are frequent only just after a
/// window's edge, where they locate the counter's step.
class SamplePacer {
 public:
  /// Every counter steps at least once in this time.
  static constexpr os::Duration settling_time = std::chrono::milliseconds(125);
  /// Use this as Query::interval, to limit the wait for a silent driver.
  static constexpr os::Duration sample_timeout = std::chrono::milliseconds(250);

  /// `with_counters` is the interval to use if every sensor has an energy counter.
  explicit SamplePacer(os::Duration with_counters) : with_counters_(with_counters) {}

  void set_interval(os::Duration with_counters) { with_counters_ = with_counters; }

  void note_edge(os::Instant now) {
    // The pause keeps a program with many windows per second at the normal interval most of the
    // time.
    if (now >= fast_until_ + 3 * settling_time) fast_until_ = now + settling_time;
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
    if (last_ < fast_until_) return last_ + 25ms;
    return last_ + (integrates_ ? std::min<os::Duration>(100ms, with_counters_) : with_counters_);
  }

 private:
  os::Duration with_counters_;
  bool integrates_ = false;
  os::Instant last_;
  os::Instant fast_until_;
};

}  // namespace gwatt::energy
