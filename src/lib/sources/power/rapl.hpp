#pragma once

#include <map>
#include <string>

#include "lib/model/snapshot.hpp"
#include "lib/sources/counters.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

/// The energy counters of Intel and AMD CPUs.
class Rapl {
 public:
  /// Returns false if a zone's name could not be read.
  bool discover(const SystemRoot& root);

  /// Adds a rail for each zone. Only those that do not overlap have the scopes cpu, dram and board.
  void read(const SystemRoot& root, std::vector<Rail>& rails);

 private:
  struct Zone {
    std::string directory;
    std::string name;
    Value scope;  ///< Absent if its name cannot be read.
    double range = 0;
    EnergyMeter meter;
  };

  std::map<std::string, Zone> zones_;  ///< By id, such as intel-rapl:0:1.
};

}  // namespace gwatt
