// The source for the power of the CPUs, RAM and board: RAPL on x86, and the firmware's meters on
// Grace.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/sources/counters.hpp"
#include "lib/sources/rescan_timer.hpp"
#include "lib/sources/source.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

/// Reads RAPL, the energy counters of Intel and AMD CPUs.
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

class PowerSource : public Source {
 public:
  explicit PowerSource(SystemRoot root) : root_(std::move(root)) {}

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  struct HwmonPowerMeter {
    std::string directory;
    std::string label;
    Value scope;  ///< The scope is absent if the label cannot be read.
  };

  void find_meters();

  SystemRoot root_;
  RescanTimer rescan_;
  Rapl rapl_;
  std::vector<HwmonPowerMeter> meters_;
};

}  // namespace gwatt
