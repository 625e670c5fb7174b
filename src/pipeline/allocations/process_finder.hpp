// Finds a machine's processes by name, again and again at little cost.
#pragma once

#include <map>

#include "lib/os/process_stat.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::app {

class ProcessFinder {
 public:
  /// It looks for the names that begin with `prefix`.
  ProcessFinder(SystemRoot root, std::string prefix)
      : root_(std::move(root)), prefix_(std::move(prefix)) {}

  std::vector<ProcessStat> find();

 private:
  SystemRoot root_;
  std::string prefix_;
  /// A new process is read twice, since it has its parent's name until it calls exec.
  std::map<unsigned, int> times_read_;
};

}  // namespace gwatt::app
