// Reads RAPL, the energy counters of Intel and AMD CPUs.
#pragma once

#include <map>
#include <string>

#include "lib/model/snapshot.hpp"
#include "lib/sources/counters.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

class Rapl {
 public:
  /// Returns false if a zone's name could not be read.
  bool discover(const SystemRoot& root);

  /// Adds a rail for each zone. Only zones that do not overlap get the scopes cpu, dram and board.
  void read(const SystemRoot& root, std::vector<Rail>& rails);

 private:
  struct RaplZone {
    std::string directory;
    std::string name;
    Value scope;  ///< The scope is absent if the name cannot be read.
    double range = 0;
    EnergyCounterReader meter;
  };

  std::map<std::string, RaplZone> zones_;  ///< The key is an id such as intel-rapl:0:1.
};

}  // namespace gwatt
