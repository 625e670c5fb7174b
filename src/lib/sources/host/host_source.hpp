// The source for the host's name, CPU use, load, RAM and swap, which reads /proc.
#pragma once

#include "lib/sources/host/core_reader.hpp"
#include "lib/sources/source.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

class HostSource : public Source {
 public:
  explicit HostSource(SystemRoot root) : root_(std::move(root)) {}

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  void read_cpu(const Query& query, Host& host);
  [[nodiscard]] Value read_hostname() const;

  SystemRoot root_;
  CpuLoad total_load_;
  CoreReader cores_;
};

}  // namespace gwatt
