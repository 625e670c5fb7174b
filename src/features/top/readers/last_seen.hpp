// Keeps showing the processes of a GPU that has stopped listing them.
#pragma once

#include <map>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// One of those processes may be why the GPU has failed. Each keeps only its identity, until it
/// ends.
class LastSeen {
 public:
  void complete(Snapshot& snapshot);

 private:
  void put_back(Gpu& gpu, Snapshot& snapshot);

  std::map<int, std::vector<Process>> processes_;
  std::map<unsigned, Value> starts_;
};

}  // namespace gwatt::app
