// The interface of every source of live readings.
#pragma once

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt {

/// One way of reading a live machine.
class Source : NonCopyable {
 public:
  Source() = default;
  virtual ~Source() = default;

  /// Adds this source's readings to the snapshot. The source numbers its GPUs from 0, and they keep
  /// their numbers. It may skip the fields and GPUs that the query does not ask for.
  virtual void sample(const Query& query, Snapshot& snapshot) = 0;
};

}  // namespace gwatt
