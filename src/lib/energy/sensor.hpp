// The timing of each kind of power sensor, from which the errors of energy figures follow.
#pragma once

#include "lib/model/snapshot.hpp"

namespace gwatt::energy {

/// The timing of a power sensor, in seconds. The defaults are the worst case among NVIDIA's GPUs.
struct SensorTraits {
  double period = 0.1;        ///< The sensor updates at this interval.
  double window = 0.025;      ///< An update averages over this long.
  double counter_step = 0.1;  ///< The energy counter updates at this interval.
  /// True if the power is computed from the counter, and so cannot be used to check it.
  bool power_is_derived = false;

  /// Returns how old a reading can be, counted from the middle of the time that it averages.
  [[nodiscard]] double lag() const { return period + window / 2; }

  /// Returns the share of the time that readings `spacing` seconds apart do not cover.
  [[nodiscard]] double unseen_share(double spacing) const {
    return std::max(0.0, 1 - window / std::max(spacing, period));
  }
};

SensorTraits sensor_of(const Gpu& gpu);

/// Returns the traits of the sensor for the host's CPU, RAM or board.
SensorTraits host_sensor(bool has_counter);

}  // namespace gwatt::energy
