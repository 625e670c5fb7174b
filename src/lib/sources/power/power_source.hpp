// The source for the power of the CPUs, RAM and board: RAPL on x86, and the firmware's meters on
// Grace.
#pragma once

#include <string>
#include <vector>

#include "lib/sources/power/rapl.hpp"
#include "lib/sources/rescan_timer.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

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
