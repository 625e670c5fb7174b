#pragma once

#include <cstdint>
#include <map>

#include "fleet/exporter/families.hpp"

namespace gwatt::fleet {

/// One GPU's Xids and throttling since the exporter began.
class Incidents {
 public:
  /// The reading stands for that many seconds.
  void add(const Gpu& gpu, double seconds);
  void add(const XidEvent& event);

  void write(const Gpu& gpu, Families& out) const;

 private:
  struct Xid {
    double count = 0;
    double time = 0;
  };

  std::map<std::uint64_t, Xid> xids_;
  std::map<std::string_view, double> seconds_by_cause_;
};

}  // namespace gwatt::fleet
