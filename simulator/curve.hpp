// Reads the file of the option `curve`: a job's measured time and power at several settings.
#pragma once

#include <string>
#include <vector>

#include "work_kinds.hpp"

namespace gwatt::sim {

class Curve {
 public:
  /// Reads lines of `MHZ SECONDS WATTS`, or of `LIMITW SECONDS WATTS`. Throws
  /// std::invalid_argument, with a text that begins with "needs".
  explicit Curve(const std::string& path);

  /// Returns true if the settings are power limits, and false if they are clocks.
  [[nodiscard]] bool sweeps_limit() const { return sweeps_limit_; }

  /// Returns the model with only those clocks, or those limits, that were measured.
  [[nodiscard]] GpuModel fit(GpuModel model) const;

  /// Interpolates linearly. Beyond the curve's ends, the nearest point holds.
  [[nodiscard]] Response at(const GpuModel& model, double setting) const;

 private:
  struct Point {
    double setting = 0, seconds = 0, watts = 0;
  };

  std::vector<Point> points_;  ///< There are two or more, and the lowest setting is first.
  bool sweeps_limit_ = false;
};

}  // namespace gwatt::sim
