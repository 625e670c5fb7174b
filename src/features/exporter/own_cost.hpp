#pragma once

#include <optional>
#include "features/exporter/samples.hpp"

namespace gwatt::app {

/// What the exporter and its probe take.
struct OwnCost {
  struct Part {
    std::optional<double> cpu_seconds, resident_bytes;
  };

  /// For the thread that has started the probe.
  static OwnCost read();

  void write(SampleSet& out) const;

  Part exporter, probe;
};

}  // namespace gwatt::app
