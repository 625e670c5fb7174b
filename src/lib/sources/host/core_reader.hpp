// Reads the state, load and clock of each logical CPU.
#pragma once

#include <map>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/sources/host/cpu_load.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

class CoreReader {
 public:
  /// Returns the cores in order, with those that are offline. `stat` is the text of /proc/stat.
  std::vector<Core> read(const SystemRoot& root, std::string_view stat,
                         const FieldSet<CoreField>& wanted);

 private:
  std::map<unsigned, Value> read_cpuinfo_clocks(const SystemRoot& root);

  std::map<unsigned, CpuLoad> loads_;
  bool cpuinfo_has_clocks_ = true;
};

}  // namespace gwatt
