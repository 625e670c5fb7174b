#pragma once

#include <map>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// Keeps the processes of a GPU that has stopped listing them, since one of them may be the cause.
/// They keep only who they are, and go when they end.
class LastSeen {
 public:
  void complete(Snapshot& snapshot);

 private:
  void put_back(Gpu& gpu, Snapshot& snapshot);

  std::map<int, std::vector<Process>> processes_;
  std::map<unsigned, Value> starts_;
};

}  // namespace gwatt::app
