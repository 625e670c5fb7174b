#pragma once

#include <atomic>
#include <future>
#include <set>
#include <vector>

#include "monitor/monitor.hpp"

namespace gwatt::cli {

/// Looks, while this process runs a command, for which GPUs that command is on. It stops looking
/// for good once the command has been seen on a GPU that it is expected on.
class Sightings {
 public:
  /// The monitor is this object's from `begin_run` to `end_run`. A null one sees nothing.
  Sightings(Monitor* monitor, std::vector<int> expected);
  Sightings(const Sightings&) = delete;
  Sightings& operator=(const Sightings&) = delete;
  ~Sightings() { is_running_ = false; }

  /// Starts a thread, which inherits the caller's signal mask.
  void begin_run();

  /// The GPUs that the run was seen on instead. Empty if it may have been on an expected one.
  std::set<int> end_run();

 private:
  std::set<int> watch(const std::set<unsigned>& earlier);

  Query expected_;
  Monitor* monitor_;  ///< Null when there is nothing left to find out.
  std::atomic<bool> is_running_ = false;
  std::future<std::set<int>> elsewhere_;  ///< Last, since its end waits for the thread.
};

}  // namespace gwatt::cli
