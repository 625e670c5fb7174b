#pragma once

#include <map>
#include <set>
#include <string>

#include "lib/model/snapshot.hpp"

namespace gwatt::analysis {

/// In another tool's log the indices shift when a GPU goes. This keeps each UUID at its first.
class GpuNumbers {
 public:
  void renumber(Snapshot& snapshot) {
    constexpr std::size_t most_gpus = 1024;
    for (Gpu& gpu : snapshot.gpus) {
      const std::string* const uuid = gpu[GpuField::uuid].text();
      if (uuid == nullptr) continue;
      auto known = by_uuid_.find(*uuid);
      if (known == by_uuid_.end() && by_uuid_.size() < most_gpus) {
        const int index = taken_.contains(gpu.index()) ? *taken_.rbegin() + 1 : gpu.index();
        taken_.insert(index);
        known = by_uuid_.emplace(*uuid, index).first;
      }
      if (known != by_uuid_.end()) gpu[GpuField::gpu] = known->second;
    }
  }

 private:
  std::map<std::string, int> by_uuid_;
  std::set<int> taken_;
};

}  // namespace gwatt::analysis
