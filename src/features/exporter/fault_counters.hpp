// Counts one GPU's Xid errors and throttled time since the exporter began.
#pragma once

#include <cstdint>
#include <map>

#include "features/exporter/samples.hpp"

namespace gwatt::app {

class FaultCounters {
 public:
  /// Adds a reading that stands for `seconds`.
  void add(const Gpu& gpu, double seconds);
  void add(const XidEvent& event);

  void write(const Gpu& gpu, SampleSet& out) const;

 private:
  struct XidTally {
    double count = 0;
    double time = 0;
  };

  std::map<std::uint64_t, XidTally> xids_;
  std::map<std::string_view, double> seconds_by_cause_;
};

}  // namespace gwatt::app
