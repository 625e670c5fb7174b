#pragma once

#include <string>
#include <vector>

#include "lib/sources/power/rapl.hpp"
#include "lib/sources/rescan.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

/// The power of CPUs, RAM and the platform: RAPL on x86, and the firmware's meters on Grace.
class PowerSource : public Source {
 public:
  explicit PowerSource(SystemRoot root) : root_(std::move(root)) {}

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  struct Meter {
    std::string directory;
    std::string label;
    Value scope;  ///< Absent if its label cannot be read.
  };

  void find_meters();

  SystemRoot root_;
  Rescan rescan_;
  Rapl rapl_;
  std::vector<Meter> meters_;
};

}  // namespace gwatt
