#pragma once

#include "lib/model/snapshot.hpp"

namespace gwatt::energy {

/// How a power sensor sees time, in seconds. The defaults are the worst case among NVIDIA's GPUs.
struct SensorTraits {
  double period = 0.1;        ///< Between its updates.
  double window = 0.025;      ///< The part of a period that an update averages.
  double counter_step = 0.1;  ///< Between the updates of its energy counter.
  /// Its power is only the counter's growth, and so no second opinion.
  bool power_is_derived = false;

  /// How old a reading can be, counted from the middle of what it averages.
  [[nodiscard]] double lag() const { return period + window / 2; }

  /// The share of the time that readings this far apart know nothing of.
  [[nodiscard]] double unseen_share(double spacing) const;
};

SensorTraits sensor_of(const Gpu& gpu);

/// For the host's CPU, RAM or board.
SensorTraits host_sensor(bool has_counter);

}  // namespace gwatt::energy
