#pragma once

#include <cstdint>
#include <map>

#include "features/exporter/samples.hpp"

namespace gwatt::app {

/// One GPU's Xids and throttling since the exporter began.
class FaultCounters {
 public:
  /// The reading stands for that many seconds.
  void add(const Gpu& gpu, double seconds);
  void add(const XidEvent& event);

  void write(const Gpu& gpu, SampleSet& out) const;

 private:
  struct Xid {
    double count = 0;
    double time = 0;
  };

  std::map<std::uint64_t, Xid> xids_;
  std::map<std::string_view, double> seconds_by_cause_;
};

}  // namespace gwatt::app
