#pragma once

#include "fleet/exporter/families.hpp"

namespace gwatt::fleet {

/// What the exporter and its probe take.
struct OwnCost {
  struct Part {
    std::optional<double> cpu_seconds, resident_bytes;
  };

  /// For the thread that has started the probe.
  static OwnCost read();

  void write(Families& out) const;

  Part exporter, probe;
};

}  // namespace gwatt::fleet
