// A GPU's recent settings and real work, from which its state and its sums at any time follow.
#pragma once

#include <array>

#include "physics.hpp"

namespace gwatt::sim {

/// This is plain data, since processes share it through a mapped file. Times are seconds since
/// boot. Before the oldest change that is kept, that change's controls hold.
struct History {
  struct Change {
    double time = 0;  ///< The controls act from then on, which may be a little in the future.
    Controls controls;
  };
  /// A real process gave the GPU work between these times.
  struct WorkSpan {
    double from = 0, until = 0;
  };

  std::array<Change, 32> changes;  ///< The newest is first, here and in `work`.
  std::array<WorkSpan, 32> work;
  double summed_until = 0;  ///< `sums` runs from boot to the time at which the newest entry came.
  Totals sums;

  /// Returns the controls that were set last, whether or not they act yet.
  [[nodiscard]] const Controls& requested() const { return changes.front().controls; }
  [[nodiscard]] const Controls& controls_at(double time) const;
  [[nodiscard]] Load load_at(const Config& config, unsigned gpu, double time) const;

  /// Returns the exact sums between two times. They are negative if `to` is the earlier.
  [[nodiscard]] Totals between(const Config& config, unsigned gpu, double from, double to) const;
  [[nodiscard]] Totals since_boot(const Config& config, unsigned gpu, double to) const;

  void add_change(const Config& config, unsigned gpu, double now, const Controls& controls);
  void add_work(const Config& config, unsigned gpu, double now, double until);
};

}  // namespace gwatt::sim
