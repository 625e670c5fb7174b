#pragma once

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt {

/// One way of reading a live machine.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Adds what this source knows to the snapshot. Its GPUs are numbered from 0, and keep their
  /// numbers. Fields and GPUs that the query does not ask for may be left as they are.
  virtual void sample(const Query& query, Snapshot& snapshot) = 0;
};

}  // namespace gwatt
